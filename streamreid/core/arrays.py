"""Array types, and the vector and box arithmetic that every package shares."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Image = NDArray[Any]  # (H, W, 3) RGB uint8, or a batch of them


def unit(vectors: Floats) -> Floats:
    """Scale along the last axis to length 1; a zero vector stays zero."""
    length = np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True))
    return vectors / np.maximum(length, 1e-9)


def area(boxes_xyxy: Floats) -> Floats:
    return (boxes_xyxy[..., 2] - boxes_xyxy[..., 0]) * (boxes_xyxy[..., 3] - boxes_xyxy[..., 1])


def intersection(first_xyxy: Floats, second_xyxy: Floats) -> Floats:
    """The (N, M) areas that two sets of boxes share."""
    near = np.maximum(first_xyxy[:, None, :2], second_xyxy[None, :, :2])
    far = np.minimum(first_xyxy[:, None, 2:], second_xyxy[None, :, 2:])
    sides = np.maximum(far - near, 0)
    return sides[..., 0] * sides[..., 1]


def iou(first_xyxy: Floats, second_xyxy: Floats) -> Floats:
    """The (N, M) intersections over unions."""
    shared = intersection(first_xyxy, second_xyxy)
    return shared / np.maximum(area(first_xyxy)[:, None] + area(second_xyxy) - shared, 1e-9)


def sigmoid(logits: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)
