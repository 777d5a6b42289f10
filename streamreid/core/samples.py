"""Pictures made from the two samples that Ultralytics installs.

INT8 ranges are measured on these, so a compiled model never depends on what a camera happened
to show, and is the same on every site.
"""

from collections.abc import Iterator
from importlib.metadata import distribution

import cv2
import numpy as np
from numpy.random import Generator

from streamreid.core.arrays import Image

PEOPLE_XYXY = {
    "bus.jpg": ((48, 395, 246, 905), (220, 403, 346, 862), (668, 390, 810, 880)),
    "zidane.jpg": ((745, 40, 1145, 715),),
}


def sample_picture(name: str) -> Image:
    path = distribution("ultralytics").locate_file(f"ultralytics/assets/{name}")
    return np.asarray(cv2.imread(str(path), cv2.IMREAD_COLOR_RGB))


def calibration_scenes(count: int, size_hw: tuple[int, int]) -> Iterator[Image]:
    """Street scenes with people at many sizes, from dusk to glare."""
    random = np.random.default_rng(0)
    pictures = [sample_picture(name) for name in ("bus.jpg", "bus.jpg", "zidane.jpg")]
    for number in range(count):
        picture = pictures[number % len(pictures)]
        scale = size_hw[0] / len(picture) * random.uniform(0.4, 1.4)
        small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        rows = (np.arange(size_hw[0]) + random.integers(len(small) // 3)) % small.shape[0]
        columns = (np.arange(size_hw[1]) + random.integers(small.shape[1])) % small.shape[1]
        yield _relight(small[rows][:, columns], random)


def calibration_crops(count: int, size_hw: tuple[int, int]) -> Iterator[Image]:
    """Single people in many colours, sharp and blurred."""
    random = np.random.default_rng(0)
    people = [(sample_picture(name), box) for name, boxes in PEOPLE_XYXY.items() for box in boxes]
    for number in range(count):
        picture, box = people[number % len(people)]
        left, top, right, bottom = np.maximum(box + random.integers(-25, 25, 4), 0)
        height = int(random.integers(48, 160))
        crop = picture[top:bottom, left:right, random.permutation(3)]
        small = cv2.resize(crop, (height // 2, height), interpolation=cv2.INTER_AREA)
        yield _relight(cv2.resize(small, size_hw[::-1]), random)


def _relight(picture: Image, random: Generator) -> Image:
    gain = random.uniform(0.55, 1.25) * random.uniform(0.9, 1.1, 3)
    lit = (picture / 255) ** random.uniform(0.6, 1.3) * gain * 255
    return np.ascontiguousarray(np.clip(lit, 0, 255), np.uint8)
