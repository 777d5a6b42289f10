"""Joining groups of tracklets, strongest evidence first."""

import numpy as np

from streamreid.arrays import Floats
from streamreid.gallery.evidence import Evidence


def agglomerate(
    sizes: list[int], evidence: Evidence, prior: float, limit: float
) -> list[list[int]]:
    """Join groups while the odds favour it, and return the groups in each cluster.

    The groups are consecutive runs of the evidence's tracklets, of the given sizes. Appearance is
    averaged and limited, as more views of two look-alikes make them no likelier to be one person.
    Of the evidence from place, the strongest for and the strongest against both count.
    """
    firsts = np.cumsum([0, *sizes[:-1]])

    def by_group(operation: np.ufunc, pairs: Floats) -> Floats:
        return np.asarray(operation.reduceat(operation.reduceat(pairs, firsts), firsts, axis=1))

    weights = np.add.reduceat(evidence.weights, firsts)
    looks = by_group(np.add, evidence.appearance * np.outer(evidence.weights, evidence.weights))
    support = by_group(np.maximum, np.maximum(evidence.place, 0))
    against = by_group(np.minimum, np.minimum(evidence.place, 0))
    np.fill_diagonal(against, -np.inf)

    def odds(rows: int | slice) -> Floats:
        likeness = np.minimum(looks[rows] / np.multiply.outer(weights[rows], weights), limit)
        return np.asarray(prior + likeness + support[rows] + against[rows])

    scores = odds(slice(None))
    clusters = {group: [group] for group in range(len(sizes))}
    while True:
        kept, gone = divmod(int(scores.argmax()), len(sizes))
        if scores[kept, gone] <= 0:
            return list(clusters.values())
        clusters[kept] += clusters.pop(gone)
        weights[kept] += weights[gone]
        for pairs, operation in ((looks, np.add), (support, np.maximum), (against, np.minimum)):
            pairs[kept] = pairs[:, kept] = operation(pairs[kept], pairs[gone])
        against[gone] = against[:, gone] = scores[gone] = scores[:, gone] = -np.inf
        scores[kept] = scores[:, kept] = odds(kept)
