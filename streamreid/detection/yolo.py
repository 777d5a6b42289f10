"""Ultralytics YOLO weights, cut down to the one class that we need."""

import math
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from streamreid.arrays import Floats, sigmoid, softmax
from streamreid.detection.detector import MIN_SCORE, Detector
from streamreid.hashing import file_id
from streamreid.runtime import Blueprint, Device, open_runner
from streamreid.samples import calibration_scenes

if TYPE_CHECKING:
    import torch

MIN_LOGIT = math.log(MIN_SCORE / (1 - MIN_SCORE))
STRIDES = (8, 16, 32)


class YoloDetector(Detector):
    def __init__(self, weights: Path, device: Device, max_side: int) -> None:
        def build() -> "torch.nn.Module":
            from streamreid.detection.yolo_network import PersonYolo

            return PersonYolo(weights, STRIDES)

        blueprint = Blueprint(
            f"yolo-{file_id(weights)}",
            build,
            lambda: calibration_scenes(24, (384, 512)),
            any_size=True,
        )
        super().__init__(blueprint.name, open_runner(blueprint, device), max_side)

    def _decode(self, outputs: list[Floats], input_hw: tuple[int, int]) -> tuple[Floats, Floats]:
        sides, logits = outputs  # (4 * bins, anchors), (1, anchors)
        likely = np.flatnonzero(logits[0] > MIN_LOGIT)
        bins = len(sides) // 4
        distances = sides[:, likely].T
        if bins > 1:  # models before YOLO26 give each side as a distribution
            distances = softmax(distances.reshape(-1, 4, bins)) @ np.arange(bins)
        centres, steps = _anchors(input_hw)
        boxes = centres[likely] + distances * steps[likely] * (-1, -1, 1, 1)
        return boxes, sigmoid(logits[0, likely])


@cache
def _anchors(input_hw: tuple[int, int]) -> tuple[Floats, Floats]:
    """Each anchor's centre and cell size, both (anchors, 4) as xyxy shares of the picture."""
    centres, steps = [], []
    for stride in STRIDES:
        rows, columns = np.indices((input_hw[0] // stride, input_hw[1] // stride)).reshape(2, -1)
        step = stride / np.array(input_hw[::-1] * 2)
        centres.append((np.stack([columns, rows] * 2, axis=1) + 0.5) * step)
        steps.append(np.broadcast_to(step, (len(rows), 4)))
    return np.concatenate(centres), np.concatenate(steps)
