"""One box per track."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from streamreid.arrays import Floats
from streamreid.observations import Detections


def assign(gains: Floats) -> dict[int, int]:
    """Map rows to columns for the greatest total gain; a pair that gains nothing is left out."""
    rows, columns = linear_sum_assignment(np.maximum(gains, 0), maximize=True)
    return {
        int(row): int(column)
        for row, column in zip(rows, columns, strict=True)
        if gains[row, column] > 0
    }


def sane(detections: Detections, size_hw: tuple[int, ...] | None = None) -> Detections:
    """Drop boxes that have no area, are not numbers, or lie off the picture."""
    boxes = detections.boxes_xyxy
    good = np.isfinite(boxes).all(axis=1) & np.isfinite(detections.scores)
    good &= (boxes[:, 2:] > np.maximum(boxes[:, :2], 0)).all(axis=1)
    if size_hw:
        good &= (boxes[:, :2] < size_hw[::-1]).all(axis=1)
    return detections.select(good)
