"""Joining groups of tracklets, strongest evidence first."""

from collections.abc import Callable

import numpy as np

from streamreid.core.arrays import Bools, Floats
from streamreid.linking.evidence import Evidence

Likeness = Callable[[Floats, Floats], Floats]  # (cosines, those expected of one person) to log odds


def agglomerate(
    sizes: list[int], evidence: Evidence, likeness: Likeness, apart: Bools
) -> list[list[int]]:
    """Join groups while the odds favour it, and return the groups in each cluster.

    The groups are consecutive runs of the evidence's tracklets, of the given sizes. They are
    compared by their mean descriptors, and the evidence from place adds up. Groups that are
    `apart`, (groups, groups), are never joined; each is apart from itself.
    """
    firsts = np.cumsum([0, *sizes[:-1]])
    weights = np.outer(evidence.weights, evidence.weights)
    common = np.add.outer(evidence.commonness, evidence.commonness) / 2
    pairs = np.stack(
        [evidence.cosines * weights, evidence.expected * weights, evidence.place, common * weights]
    )
    sums = np.add.reduceat(np.add.reduceat(pairs, firsts, axis=1), firsts, axis=2)
    sums[2, apart] = -np.inf
    priors = np.maximum.reduceat(np.maximum.reduceat(evidence.prior, firsts), firsts, axis=1)

    def odds(rows: slice) -> Floats:
        lengths = np.sqrt(np.maximum(sums[:2].diagonal(axis1=1, axis2=2), 1e-12))
        cosines, expected = sums[:2, rows] / (lengths[:, rows, None] * lengths[:, None])
        cosines -= sums[3, rows] / np.outer(lengths[0, rows], lengths[0])
        return np.asarray(priors[rows] + likeness(cosines, expected) + sums[2, rows])

    scores = odds(slice(None))
    clusters = {group: [group] for group in range(len(sizes))}
    while True:
        kept, gone = divmod(int(scores.argmax()), len(sizes))
        if not scores[kept, gone] > 0:
            return list(clusters.values())
        clusters[kept] += clusters.pop(gone)
        priors[kept] = priors[:, kept] = np.maximum(priors[kept], priors[gone])
        sums[:, kept] += sums[:, gone]
        sums[:, :, kept] += sums[:, :, gone]
        sums[2, :, gone] = scores[gone] = scores[:, gone] = -np.inf
        scores[kept] = scores[:, kept] = odds(slice(kept, kept + 1))[0]
