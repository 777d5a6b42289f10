"""Guessing which tracklets show one person."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from streamreid.core.arrays import Bools, Floats, Ints, unit
from streamreid.harvest.selection import change_of_person
from trainer.adaptation.footage import Footage
from trainer.matching.reranking import jaccard, neighbourhoods

NEIGHBOURS, SMOOTHING = 12, 3
JOIN_BELOW = 0.66  # mean Jaccard distance
DOUBT_BELOW = 0.9  # clusters this close may be one person, so they are not pushed apart
LINKED_FACTOR = 0.5  # the linker also knew time and place
MIN_COSINE = 0.3
NEVER = 1e9
MIXED_COSINE = 0.35
STRAY_COSINE = 0.15  # with the rest of its cluster
UNUSED = -1


@dataclass(frozen=True, slots=True)
class Clusters:
    labels: Ints  # for each crop, from 0; or UNUSED
    doubtful: Bools  # (clusters, clusters)


def cluster(footage: Footage, embeddings: Floats) -> Clusters:
    vectors = footage.centred(embeddings)
    kept = _unmixed(footage, vectors)
    pooled = footage.pooled(vectors * kept[:, None])
    neighbours = min(NEIGHBOURS, max(3, len(pooled) // 8))
    encoded, _ = neighbourhoods(pooled, neighbours, min(SMOOTHING, neighbours // 2))
    distances = np.maximum(jaccard(encoded, encoded), 1e-3)  # only a bond is nearer
    distances[pooled @ pooled.T < MIN_COSINE] = 1  # in a small harvest, strangers are neighbours
    for labels, factor in (
        ([t.person or 0 for t in footage.tracklets], LINKED_FACTOR),
        ([t.must_link for t in footage.tracklets], 0),
    ):
        distances[np.equal.outer(labels, labels) & np.not_equal(labels, 0)] *= factor
    first, second = footage.strangers.T
    distances[first, second] = distances[second, first] = NEVER
    tree = linkage(squareform(distances, checks=False), "average")
    groups = fcluster(tree, JOIN_BELOW, "distance") - 1

    labels = groups[footage.owners]
    sums = np.zeros((groups.max() + 1, vectors.shape[1]), np.float32)
    np.add.at(sums, labels[kept], vectors[kept])
    kept &= (unit(sums[labels] - vectors) * vectors).sum(axis=1) > STRAY_COSINE
    used = np.flatnonzero(np.bincount(labels[kept], minlength=len(sums)) > 1)
    numbers = np.full(len(sums), UNUSED)
    numbers[used] = np.arange(len(used))
    shares = 1 / np.bincount(groups)[groups].astype(np.float32)
    means = sparse.csr_array((shares, (groups, np.arange(len(groups)))))[used]
    between = means @ (means @ distances).T
    return Clusters(np.where(kept, numbers[labels], UNUSED), between < DOUBT_BELOW)


def _unmixed(footage: Footage, vectors: Floats) -> Bools:
    """Of a tracklet whose person changes, keep the longer part."""
    kept = np.ones(len(vectors), bool)
    for rows in footage.rows_of:
        cut, cosine = change_of_person(vectors[rows])
        if cosine < MIXED_COSINE:
            kept[min(rows[:cut], rows[cut:], key=len)] = False
    return kept
