"""From the network's two outputs to a descriptor, and from a tracklet's descriptors to one."""

from typing import Literal

import numpy as np

from streamreid.appearance.info import ModelInfo
from streamreid.core.arrays import Floats, sigmoid, unit

Descriptor = Literal["fused", "embedding", "attributes"]
Pooling = Literal["avg", "max", "avg+max"]
ATTRIBUTE_WEIGHT = 0.3  # the attribute part's length in a fused descriptor; the embedding's is 1
APPEARANCE_WEIGHT = 0.5  # that descriptor's length beside an identity network's embedding


class Describer:
    """Makes (N, D) unit descriptors that are centred on the model's training data."""

    def __init__(self, info: ModelInfo, kind: Descriptor) -> None:
        self._kind = kind if info.attribute_axes or kind == "attributes" else "embedding"
        self._mean = np.array(info.attribute_mean or 0, np.float32)
        self._axes = np.array(info.attribute_axes, np.float32)

    def __call__(self, embeddings: Floats, logits: Floats) -> Floats:
        if self._kind == "embedding":
            return unit(embeddings)
        attributes = sigmoid(logits) - self._mean
        if self._kind == "attributes":
            return unit(attributes)
        return unit(
            np.hstack([unit(embeddings), ATTRIBUTE_WEIGHT * unit(attributes @ self._axes.T)])
        )


def join(identities: Floats, descriptors: Floats) -> Floats:
    """One unit vector, or a row for each, from the identity network's and the cheap network's."""
    return unit(np.concatenate([identities, APPEARANCE_WEIGHT * descriptors], axis=-1))


def pool(descriptors: Floats, mode: Pooling, weights: Floats | None = None) -> Floats:
    """Collapse (N, D) descriptors into one unit vector; "avg+max" joins the two, giving 2D."""
    weights = np.ones(len(descriptors), np.float32) if weights is None else weights
    if mode == "avg":
        return unit(weights @ descriptors)
    if mode == "max":
        # One poor crop would own every dimension in which it is extreme, so only good ones count.
        peaks = descriptors[weights >= weights.max() / 2].max(axis=0)
        # Maxima rise with the number of crops. Without their mean, long tracklets do not all match.
        return unit(peaks - peaks.mean())
    return unit(np.concatenate([pool(descriptors, part, weights) for part in ("avg", "max")]))
