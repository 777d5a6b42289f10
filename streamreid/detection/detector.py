"""What all detectors share: sizing, batching and suppression of duplicate boxes."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from streamreid.core.arrays import Image
from streamreid.core.observations import Detections
from streamreid.runtime import Array, Runner

MIN_SCORE = 0.1  # weak boxes still carry a track through an occlusion
DUPLICATE_IOU = 0.7
MAX_BOXES = 500
GRID = 32  # networks take sides that are multiples of this

# (N,) places in the batch, (N, 4) xyxy boxes as shares of the sides, and (N,) scores.
Candidates = tuple[Array, Array, Array]


class Detector(ABC):
    """Safe to call from several threads."""

    def __init__(self, name: str, runner: Runner, max_side: int) -> None:
        self.name = name
        self.batch_size, self.backend = runner.batch_size, runner.backend
        self._runner, self._max_side = runner, max_side

    def detect(self, pictures_rgb: Sequence[Image]) -> list[Detections]:
        """Find the people in each picture."""
        return self.detect_uploaded([self.backend.upload(picture) for picture in pictures_rgb])

    def detect_uploaded(self, pictures_rgb: Sequence[Array]) -> list[Detections]:
        """Pictures that come to one input size go through as one batch."""
        by_size: dict[tuple[int, int], list[int]] = defaultdict(list)
        for index, picture in enumerate(pictures_rgb):
            by_size[self._input_hw(*picture.shape[:2])].append(index)
        found: dict[int, Detections] = {}
        for input_hw, indices in by_size.items():
            places, boxes, scores = self._detect([pictures_rgb[i] for i in indices], input_hw)
            for place, index in enumerate(indices):
                rows = np.flatnonzero(places == place)[:MAX_BOXES]
                height, width = pictures_rgb[index].shape[:2]
                found[index] = Detections(
                    boxes[rows] * (width, height, width, height), scores[rows]
                )
        return [found[index] for index in range(len(pictures_rgb))]

    def _detect(self, pictures_rgb: list[Array], input_hw: tuple[int, int]) -> list[np.ndarray]:
        backend = self.backend
        outputs = self._runner(backend.resize(pictures_rgb, input_hw))
        places, boxes, scores = self._decode(outputs, input_hw)
        boxes = boxes.clip(0, 1)
        kept = backend.suppress(boxes, scores, places, DUPLICATE_IOU)
        return [backend.download(column[kept]) for column in (places, boxes, scores)]

    def _input_hw(self, height: int, width: int) -> tuple[int, int]:
        """Never enlarge. Rounding stretches by a few percent, which costs less than padding."""
        scale = min(1.0, self._max_side / max(height, width)) / GRID
        rows, columns = (max(2, math.floor(side * scale + 0.5)) for side in (height, width))
        return rows * GRID, columns * GRID

    @abstractmethod
    def _decode(self, outputs: list[Array], input_hw: tuple[int, int]) -> Candidates:
        """The batch's boxes that score above `MIN_SCORE`."""
