"""Bringing a picture to a size."""

from collections.abc import Iterator, Sequence

import cv2

from streamreid.core.arrays import Image


def steps(from_hw: Sequence[int], to_hw: tuple[int, int]) -> Iterator[tuple[int, int]]:
    """The sizes to go through. Halving avoids aliasing, far more cheaply than an area resize."""
    while True:
        yield (from_hw := (max(from_hw[0] // 2, to_hw[0]), max(from_hw[1] // 2, to_hw[1])))
        if from_hw == tuple(to_hw):
            return


def fit(picture_rgb: Image, size_hw: tuple[int, int]) -> Image:
    for step_hw in steps(picture_rgb.shape, size_hw):
        picture_rgb = cv2.resize(picture_rgb, step_hw[::-1])
    return picture_rgb
