"""Local maximal occurrence features (Liao et al., CVPR 2015): 26,960 numbers for a crop."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from streamreid.core.arrays import Floats, Image, Ints, unit
from streamreid.core.scaling import fit

SIZE_HW = (128, 48)
WINDOW = 10
STRIDE = 5
SCALES = 3
RETINEX_SIGMAS = (5, 20)
TEXTURE_RADII = (3, 5)
TEXTURE_TOLERANCE = 0.3


def lomo(crop_rgb: Image) -> Floats:
    picture = fit(crop_rgb, SIZE_HW)
    colour = _retinex(picture)
    grey: Image = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY).astype(np.float32)
    parts: list[list[Floats]] = [[] for _ in range(1 + len(TEXTURE_RADII))]
    for _ in range(SCALES):
        hsv = cv2.cvtColor(colour, cv2.COLOR_RGB2HSV_FULL) // 32
        parts[0].append(_maximal_occurrence(hsv @ np.array([64, 8, 1]), 512))
        for part, radius in zip(parts[1:], TEXTURE_RADII, strict=True):
            part.append(_maximal_occurrence(_siltp(grey, radius), 81))
        colour, grey = (cv2.resize(each, None, fx=0.5, fy=0.5) for each in (colour, grey))
    return np.concatenate([unit(np.log1p(np.concatenate(part))) for part in parts]).astype(
        np.float32
    )


def _retinex(picture: Image) -> Image:
    """Even out the light, so that colours agree between cameras."""
    light = picture.astype(np.float32) + 1
    ratio = sum(np.log(light / cv2.GaussianBlur(light, (0, 0), sigma)) for sigma in RETINEX_SIGMAS)
    low, high = np.percentile(ratio, (1, 99))
    return np.asarray(np.clip((ratio - low) / max(high - low, 1e-6) * 255, 0, 255), np.uint8)


def _siltp(grey: Floats, radius: int) -> Ints:
    """Each of four neighbours is brighter, darker or about the same: 81 patterns."""
    padded = np.pad(grey, radius, "edge")
    (height, width) = grey.shape
    codes = np.zeros(grey.shape, int)
    for top, left in ((0, 1), (1, 0), (2, 1), (1, 2)):
        neighbour = padded[top * radius :, left * radius :][:height, :width]
        codes = (
            3 * codes
            + (neighbour > (1 + TEXTURE_TOLERANCE) * grey)
            + 2 * (neighbour < (1 - TEXTURE_TOLERANCE) * grey)
        )
    return codes


def _maximal_occurrence(codes: Ints, bins: int) -> Floats:
    """A histogram per window, and of each row of windows the maximum: a turn changes it little."""
    windows = sliding_window_view(codes, (WINDOW, WINDOW))[::STRIDE, ::STRIDE]
    rows, columns = windows.shape[:2]
    slots = windows.reshape(rows * columns, -1) + bins * np.arange(rows * columns)[:, None]
    counts = np.bincount(slots.ravel(), minlength=rows * columns * bins)
    return counts.reshape(rows, columns, bins).max(axis=1).ravel().astype(np.float32)
