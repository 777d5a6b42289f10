"""Scoring a pair by the verification head, the identification head, and both."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from streamreid.appearance.info import read_info
from streamreid.core.arrays import Floats, sigmoid, unit
from streamreid.core.errors import ModelError

WEIGHTS = (0.0, 0.25, 0.5, 1.0, 2.0)


@dataclass(frozen=True, slots=True)
class PairScores:
    """Both are (queries, gallery)."""

    verification: Floats  # the chance that the pair is one person
    identification: Floats  # 1 where both pictures get the same class

    def fused(self, x: float = 1.0, y: float = 1.0) -> Floats:
        return x * self.verification + y * self.identification


def pair_scores(model: Path, queries: Floats, gallery: Floats) -> PairScores:
    """`queries` and `gallery` are embeddings as the network gives them."""
    if not read_info(model).architecture.pair_heads:
        raise ModelError(f"{model}: has no verification head; train with pair_heads: true")
    tensors = load_file(model)
    weight, bias, classes = (
        tensors[f"pair_heads.{n}"].astype(np.float32)
        for n in ("verification.weight", "verification.bias", "classes")
    )
    # The head is linear in the squared difference, so all pairs come from one product.
    logits = (
        queries**2 @ weight.T + weight @ (gallery**2).T - 2 * (queries * weight) @ gallery.T + bias
    )
    first, second = ((each @ unit(classes).T).argmax(axis=1) for each in (queries, gallery))
    return PairScores(sigmoid(logits), np.equal.outer(first, second).astype(np.float32))


def grid_search(scores: PairScores, measure: Callable[[Floats], float]) -> Floats:
    """`measure` of x * verification + y * identification, with x by row and y by column."""
    return np.array([[measure(scores.fused(x, y)) for y in WEIGHTS] for x in WEIGHTS])
