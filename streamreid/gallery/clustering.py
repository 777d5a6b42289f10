"""Joining groups of tracklets, strongest evidence first."""

from collections.abc import Callable

import numpy as np

from streamreid.arrays import Floats
from streamreid.gallery.evidence import Evidence

Likeness = Callable[[Floats, Floats], Floats]  # (cosines, those expected of one person) to log odds


def agglomerate(sizes: list[int], evidence: Evidence, likeness: Likeness) -> list[list[int]]:
    """Join groups while the odds favour it, and return the groups in each cluster.

    The groups are consecutive runs of the evidence's tracklets, of the given sizes. They are
    compared by their mean descriptors, and the evidence from place adds up.
    """
    firsts = np.cumsum([0, *sizes[:-1]])
    weights = np.outer(evidence.weights, evidence.weights)
    pairs = np.stack([evidence.cosines * weights, evidence.expected * weights, evidence.place])
    sums = np.add.reduceat(np.add.reduceat(pairs, firsts, axis=1), firsts, axis=2)
    np.fill_diagonal(sums[2], -np.inf)

    def odds(rows: slice) -> Floats:
        lengths = np.sqrt(np.maximum(sums[:2].diagonal(axis1=1, axis2=2), 1e-12))
        cosines, expected = sums[:2, rows] / (lengths[:, rows, None] * lengths[:, None])
        return np.asarray(likeness(cosines, expected) + sums[2, rows])

    scores = odds(slice(None))
    clusters = {group: [group] for group in range(len(sizes))}
    while True:
        kept, gone = divmod(int(scores.argmax()), len(sizes))
        if not scores[kept, gone] > 0:
            return list(clusters.values())
        clusters[kept] += clusters.pop(gone)
        sums[:, kept] += sums[:, gone]
        sums[:, :, kept] += sums[:, :, gone]
        sums[2, :, gone] = scores[gone] = scores[:, gone] = -np.inf
        scores[kept] = scores[:, kept] = odds(slice(kept, kept + 1))[0]
