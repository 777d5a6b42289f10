"""The records that every reader gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from streamreid.arrays import Floats, Image
from streamreid.errors import InputError


@dataclass(frozen=True, slots=True)
class Sample:
    """One picture of one person."""

    path: Path
    person: int  # valid within its set
    camera: int = 0
    attributes: Floats | None = None  # (105,) of 0 or 1, NaN where the set does not say


def load_crops(samples: Sequence[Sample], size_hw: tuple[int, int]) -> Image:
    """Return the pictures as one (N, H, W, 3) RGB array."""
    crops = np.empty((len(samples), *size_hw, 3), np.uint8)
    for crop, sample in zip(crops, samples, strict=True):
        picture = cv2.imread(str(sample.path), cv2.IMREAD_COLOR_RGB)
        if picture is None:
            raise InputError(f"{sample.path}: expected a readable image")
        shrinking = picture.shape[0] > size_hw[0]
        method = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
        crop[:] = cv2.resize(picture, size_hw[::-1], interpolation=method)
    return crops
