"""One box per track."""

import lap
import numpy as np

from streamreid.core.arrays import Floats
from streamreid.core.observations import Detections


def assign(gains: Floats) -> dict[int, int]:
    """Map rows to columns for the greatest total gain; a pair that gains nothing is left out."""
    rows, columns = gains.shape
    costs = np.zeros((max(rows, columns, 1),) * 2)
    costs[:rows, :columns] = np.minimum(-gains, 0)
    chosen = lap.lapjv(costs, return_cost=False)[0].tolist()
    return {row: column for row, column in enumerate(chosen) if costs[row, column] < 0}


def margins_of(gains: Floats) -> list[list[float]]:
    """By how much each pair beats the next best use of its box or its track, or no match."""
    rival = np.zeros(gains.shape)
    for own, out in ((gains, rival), (gains.T, rival.T)):
        if len(own) > 1:
            second, best = np.sort(own, axis=0)[-2:]
            np.maximum(out, np.where(own == best, second, best), out=out)
    margins: list[list[float]] = (gains - rival).tolist()
    return margins


def sane(
    detections: Detections, size_hw: tuple[int, ...] | None = None, min_score: float = -np.inf
) -> Detections:
    """Drop boxes that have no area, are not numbers, lie off the picture, or score too low."""
    height, width = size_hw or (np.inf, np.inf)
    pairs = zip(detections.boxes_xyxy.tolist(), detections.scores.tolist(), strict=True)
    good = [
        -np.inf < left < min(right, width)
        and -np.inf < top < min(bottom, height)
        and 0 < right < np.inf
        and 0 < bottom < np.inf
        and min_score <= score < np.inf
        for (left, top, right, bottom), score in pairs
    ]
    return detections if all(good) else detections.select(np.array(good))
