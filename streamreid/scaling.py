"""Bringing a picture to a size."""

import cv2

from streamreid.arrays import Image


def fit(picture_rgb: Image, size_hw: tuple[int, int]) -> Image:
    # Halving first avoids aliasing, at a fraction of the cost of a general area resize.
    while True:
        height, width = picture_rgb.shape[:2]
        step_hw = max(height // 2, size_hw[0]), max(width // 2, size_hw[1])
        picture_rgb = cv2.resize(picture_rgb, step_hw[::-1])
        if step_hw == tuple(size_hw):
            return picture_rgb
