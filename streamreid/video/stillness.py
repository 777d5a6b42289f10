"""Noticing that a scene has not changed, so that the detector can rest."""

import cv2
import numpy as np

from streamreid.arrays import Image

WIDTH = 120  # a person a fortieth of the picture wide still fills a few cells
CHANGE = 10  # grey levels, in any one cell
LONGEST_REST_S = 5.0


class Stillness:
    def __init__(self) -> None:
        self._reference: Image = np.empty(0)
        self._shape: tuple[int, ...] = ()
        self._since = 0.0

    def is_still(self, picture_rgb: Image, time: float) -> bool:
        """Whether the picture is the one of the last False, so that its boxes still hold."""
        height = max(1, WIDTH * picture_rgb.shape[0] // picture_rgb.shape[1])
        sampled = cv2.resize(picture_rgb, (2 * WIDTH, 2 * height))
        small = cv2.resize(sampled, (WIDTH, height))  # each cell is now a mean of 16 pixels
        comparable = picture_rgb.shape == self._shape and 0 <= time - self._since < LONGEST_REST_S
        if comparable and cv2.norm(small, self._reference, cv2.NORM_INF) <= CHANGE:
            return True
        self._reference, self._shape, self._since = small, picture_rgb.shape, time
        return False
