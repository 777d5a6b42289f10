"""What all detectors share: sizing, batching and suppression of duplicate boxes."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np

from streamreid.arrays import Floats, Image
from streamreid.observations import Detections
from streamreid.runtime import Runner

MIN_SCORE = 0.1  # weak boxes still carry a track through an occlusion
DUPLICATE_IOU = 0.7
MAX_BOXES = 500
GRID = 32  # networks take sides that are multiples of this


class Detector(ABC):
    """Safe to call from several threads."""

    def __init__(self, name: str, runner: Runner, max_side: int) -> None:
        self.name = name
        self.batch_size = runner.batch_size
        self._runner, self._max_side = runner, max_side

    def detect(self, pictures_rgb: Sequence[Image]) -> list[Detections]:
        """Find the people in each picture. Pictures of one size go through as one batch."""
        by_size: dict[tuple[int, ...], list[int]] = defaultdict(list)
        for index, picture in enumerate(pictures_rgb):
            by_size[picture.shape[:2]].append(index)
        found: dict[int, Detections] = {}
        for (height, width), indices in by_size.items():
            input_hw = self._input_hw(height, width)
            outputs = self._runner(np.stack([_resize(pictures_rgb[i], input_hw) for i in indices]))
            for row, index in enumerate(indices):
                boxes, scores = self._decode([output[row] for output in outputs], input_hw)
                found[index] = _suppress(
                    np.clip(boxes, 0, 1) * (width, height, width, height), scores
                )
        return [found[index] for index in range(len(pictures_rgb))]

    def _input_hw(self, height: int, width: int) -> tuple[int, int]:
        """Never enlarge. Rounding stretches by a few percent, which costs less than padding."""
        scale = min(1.0, self._max_side / max(height, width)) / GRID
        rows, columns = (max(2, math.floor(side * scale + 0.5)) for side in (height, width))
        return rows * GRID, columns * GRID

    @abstractmethod
    def _decode(self, outputs: list[Floats], input_hw: tuple[int, int]) -> tuple[Floats, Floats]:
        """Return one picture's (N, 4) xyxy boxes, as shares of its sides, and (N,) scores."""


def _resize(picture: Image, size_hw: tuple[int, int]) -> Image:
    # Halving first avoids aliasing, at a fraction of the cost of a general area resize.
    while picture.shape[0] >= 2 * size_hw[0] and picture.shape[1] >= 2 * size_hw[1]:
        picture = cv2.resize(picture, (picture.shape[1] // 2, picture.shape[0] // 2))
    return cv2.resize(picture, size_hw[::-1])


def _suppress(boxes_xyxy: Floats, scores: Floats) -> Detections:
    boxes_xywh = np.hstack([boxes_xyxy[:, :2], boxes_xyxy[:, 2:] - boxes_xyxy[:, :2]])
    kept = cv2.dnn.NMSBoxes(boxes_xywh.tolist(), scores.tolist(), MIN_SCORE, DUPLICATE_IOU)
    return Detections(boxes_xyxy, scores).select(np.array(kept[:MAX_BOXES], int))
