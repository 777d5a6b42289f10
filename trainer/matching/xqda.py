"""Cross-view quadratic discriminant analysis (Liao et al., CVPR 2015)."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from streamreid.core.arrays import Floats, Ints

RIDGE = 1e-3


@dataclass(frozen=True, slots=True)
class Xqda:
    projection: Floats  # (D, R); Euclidean distance after it is the learned metric

    def scores(self, queries: Floats, gallery: Floats) -> Floats:
        first = queries @ self.projection
        second = gallery @ self.projection
        return np.asarray(
            2 * first @ second.T - (first**2).sum(axis=1)[:, None] - (second**2).sum(axis=1)
        )


def fit_xqda(vectors: Floats, people: Ints, views: Ints) -> Xqda:
    """Keep the directions in which strangers differ more than one person does across views."""
    vectors = vectors.astype(np.float64)
    basis = None
    if vectors.shape[1] > len(vectors):  # the data span far fewer dimensions than they have
        values, axes = eigh(vectors @ vectors.T)
        axes = axes[:, values > 1e-9]
        roots = np.sqrt(values[values > 1e-9])
        basis = vectors.T @ (axes / roots)
        vectors = axes * roots
    cells = np.unique(np.c_[people, views], axis=0, return_inverse=True)[1]
    everyone, one_view, one_person, one_cell = (
        _pair_scatter(vectors, groups) for groups in (np.zeros_like(people), views, people, cells)
    )
    same = [whole - part for whole, part in zip(one_person, one_cell, strict=True)]
    different = [
        whole - part - own for whole, part, own in zip(everyone, one_view, same, strict=True)
    ]
    within = same[0] / same[1] + RIDGE * np.eye(vectors.shape[1])
    ratios, directions = eigh(different[0] / different[1], within)
    kept = ratios > 1
    projection = directions[:, kept] * np.sqrt(1 - 1 / ratios[kept])
    return Xqda((projection if basis is None else basis @ projection).astype(np.float32))


def _pair_scatter(vectors: Floats, groups: Ints) -> tuple[Floats, Floats]:
    """The sum of (x - y)(x - y)' over the ordered pairs in each group, and their number."""
    _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    sums = np.zeros((len(sizes), vectors.shape[1]))
    np.add.at(sums, group_of, vectors)
    return 2 * ((vectors * sizes[group_of, None]).T @ vectors - sums.T @ sums), np.array(
        float(sizes @ sizes)
    )
