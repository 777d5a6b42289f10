"""Ultralytics YOLO weights, cut down to the one class that we need."""

import math
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from streamreid.core.hashing import file_id
from streamreid.core.samples import calibration_scenes
from streamreid.detection.detector import MIN_SCORE, Candidates, Detector
from streamreid.runtime import Array, ArrayBackend, Device, ModelSpec, open_runner

if TYPE_CHECKING:
    import torch

MIN_LOGIT = math.log(MIN_SCORE / (1 - MIN_SCORE))
STRIDES = (8, 16, 32)


class YoloDetector(Detector):
    def __init__(self, weights: Path, device: Device, max_side: int) -> None:
        def build() -> "torch.nn.Module":
            from streamreid.detection.yolo_network import PersonYolo

            return PersonYolo(weights, STRIDES)

        model_spec = ModelSpec(
            f"yolo-{file_id(weights)}",
            build,
            lambda: calibration_scenes(24, (384, 512)),
            any_size=True,
        )
        super().__init__(model_spec.name, open_runner(model_spec, device), max_side)

    def _decode(self, outputs: list[Array], input_hw: tuple[int, int]) -> Candidates:
        xp = self.backend.xp
        sides, logits = outputs  # (N, 4 * bins, anchors), (N, 1, anchors)
        places, likely = xp.where(logits[:, 0] > MIN_LOGIT)
        distances, bins = sides[places, :, likely], sides.shape[1] // 4
        if bins > 1:  # models before YOLO26 give each side as a distribution
            weights = xp.exp(distances.reshape(-1, 4, bins).clip(-60, 60))
            steps = self.backend.upload(np.arange(bins, dtype=np.float32))
            distances = weights @ steps / weights.sum(-1)
        centres, cells = _anchors(input_hw, self.backend)
        scores = 1 / (1 + xp.exp(-logits[places, 0, likely]))
        return places, centres[likely] + distances * cells[likely], scores


@cache
def _anchors(input_hw: tuple[int, int], backend: ArrayBackend) -> list[Array]:
    """Each anchor's centre, and one cell outwards: (anchors, 4) xyxy shares of the picture."""
    centres, cells = [], []
    for stride in STRIDES:
        rows, columns = np.indices((input_hw[0] // stride, input_hw[1] // stride)).reshape(2, -1)
        step = stride / np.array(input_hw[::-1] * 2)
        centres.append((np.stack([columns, rows] * 2, axis=1) + 0.5) * step)
        cells.append(np.broadcast_to(step * (-1, -1, 1, 1), (len(rows), 4)))
    return [backend.upload(np.concatenate(part, dtype=np.float32)) for part in (centres, cells)]
