"""The work around a network, done where the network runs."""

from collections.abc import Hashable, Sequence
from types import ModuleType
from typing import Any, Protocol

import cv2
import numpy as np

from streamreid.core.scaling import fit

Array = Any  # a NumPy array or a torch tensor; code that takes one uses only what both can do


class ArrayBackend(Hashable, Protocol):
    @property
    def xp(self) -> ModuleType:
        """numpy or torch."""

    def upload(self, array: np.ndarray) -> Array: ...

    def download(self, array: Array) -> np.ndarray: ...

    def resize(self, pictures_rgb: Sequence[Array], size_hw: tuple[int, int]) -> Array:
        """Make one (N, H, W, 3) batch of pictures of any sizes."""

    def mirror(self, batch_rgb: Array) -> Array: ...

    def suppress(self, boxes_xyxy: Array, scores: Array, pictures: Array, iou: float) -> Array:
        """The rows, best first, of boxes that no better box in their picture overlaps this much."""


class HostBackend:
    """NumPy and OpenCV."""

    xp: ModuleType = np

    def upload(self, array: np.ndarray) -> Array:
        return array

    def download(self, array: Array) -> np.ndarray:
        return np.asarray(array)

    def resize(self, pictures_rgb: Sequence[Array], size_hw: tuple[int, int]) -> Array:
        return np.array([fit(picture, size_hw) for picture in pictures_rgb])

    def mirror(self, batch_rgb: Array) -> Array:
        return cv2.flip(batch_rgb.reshape(-1, *batch_rgb.shape[2:]), 1).reshape(batch_rgb.shape)

    def suppress(self, boxes_xyxy: Array, scores: Array, pictures: Array, iou: float) -> Array:
        boxes_xywh = np.hstack([boxes_xyxy[:, :2], boxes_xyxy[:, 2:] - boxes_xyxy[:, :2]])
        lists = boxes_xywh.tolist(), scores.tolist(), pictures.tolist()
        return np.array(cv2.dnn.NMSBoxesBatched(*lists, 0, iou), int)


HOST = HostBackend()
