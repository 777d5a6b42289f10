"""Cutting people out of a frame, and judging which crops are worth describing."""

import cv2
import numpy as np

from streamreid.core.arrays import Floats, Image, area, intersection
from streamreid.core.observations import Detections

GOOD_HEIGHT_PX = 64
BORDER_SHARE = 0.01
SHARP_ENOUGH = 4.0  # mean absolute Laplacian, in grey levels, at 64x32


def cut(picture_rgb: Image, box_xyxy: Floats) -> Image:
    height, width = picture_rgb.shape[:2]
    left, top, right, bottom = (round(value) for value in box_xyxy.tolist())
    left, top = min(max(left, 0), width - 1), min(max(top, 0), height - 1)
    return picture_rgb[top : max(bottom, top + 1), left : max(right, left + 1)]


def box_quality(detections: Detections, size_hw: tuple[int, ...]) -> Floats:
    """From 0 to 1: low for a box that is hidden, shared, cut by the border, tiny or unsure."""
    boxes, scores = detections.boxes_xyxy, detections.scores
    shared = intersection(boxes, boxes) / area(boxes)[:, None] * np.minimum(1, scores / 0.4) ** 2
    np.fill_diagonal(shared, 0)
    # Whoever stands lower in the picture is in front. Someone behind only adds background.
    widths, heights = (boxes[:, 2:] - boxes[:, :2]).T
    in_front = boxes[:, 3] > (boxes[:, 3] - 0.03 * heights)[:, None]
    clear = np.prod(1 - shared * np.where(in_front, 1.0, 0.35), axis=1) ** 2
    at_side = (boxes[:, 0] < BORDER_SHARE * size_hw[1]) | (
        boxes[:, 2] > (1 - BORDER_SHARE) * size_hw[1]
    )
    at_end = (boxes[:, 1] < BORDER_SHARE * size_hw[0]) | (
        boxes[:, 3] > (1 - BORDER_SHARE) * size_hw[0]
    )
    whole = (
        np.where(at_side, 0.35, 1)
        * np.where(at_end, 0.7, 1)
        * np.clip(heights / widths / 2, 0.3, 1)
    )
    large = np.clip(heights / GOOD_HEIGHT_PX, 0.3, 1)
    return np.maximum(clear * whole * large * np.clip(scores / 0.75, 0, 1), 0.01)


def sharpness(crop_rgb: Image) -> float:
    """From 0.2 to 1: low for a blurred or featureless crop."""
    grey = cv2.cvtColor(cv2.resize(crop_rgb, (32, 64)), cv2.COLOR_RGB2GRAY)
    detail = cv2.norm(cv2.Laplacian(grey, cv2.CV_16S), cv2.NORM_L1) / grey.size
    return min(1.0, max(0.2, detail / SHARP_ENOUGH))
