"""Re-ranking. Both kinds see every query at once, which a live search cannot."""

import numpy as np
from scipy import sparse

from streamreid.core.arrays import Floats, Ints

RECIPROCAL_TOP = 10
K1 = 20
K2 = 6
ORIGINAL_SHARE = 0.3
ROWS_AT_ONCE = 1024


def reciprocal(scores: Floats) -> Floats:
    """A top gallery picture whose own best query is this one moves to the front."""
    top = min(RECIPROCAL_TOP, scores.shape[1])
    in_top = scores >= np.partition(scores, -top, axis=1)[:, [-top]]
    return np.asarray(scores + (in_top & (scores == scores.max(axis=0))) * (np.ptp(scores) + 1))


def k_reciprocal(queries: Floats, gallery: Floats) -> Floats:
    """Scores from the Jaccard distance of k-reciprocal neighbourhoods (Zhong et al., CVPR 2017)."""
    encoded, farthest = neighbourhoods(np.concatenate([queries, gallery]), K1, K2)
    plain = (1 - queries @ gallery.T) / farthest[: len(queries), None]
    shared = jaccard(encoded[: len(queries)], encoded[len(queries) :])
    return np.asarray(-ORIGINAL_SHARE * plain - (1 - ORIGINAL_SHARE) * shared)


def jaccard(first: sparse.csr_array, second: sparse.csr_array) -> Floats:
    """The (N, M) distances between two sets of neighbourhoods."""
    by_column = second.tocsc()
    distances = np.empty((first.shape[0], second.shape[0]), np.float32)
    for index, row in enumerate(distances):
        own = slice(*first.indptr[index : index + 2])
        others = by_column[:, first.indices[own]]
        least = np.minimum(others.data, np.repeat(first.data[own], np.diff(others.indptr)))
        shared = np.bincount(others.indices, least, len(row))
        row[:] = 1 - shared / (2 - shared)
    return distances


def neighbourhoods(vectors: Floats, k1: int, k2: int) -> tuple[sparse.csr_array, Floats]:
    """Each vector's weighted k-reciprocal neighbours, and its distance to the farthest vector."""
    nearest, farthest = _neighbours(vectors, min(k1 + 1, len(vectors)))
    wide = _mutual(nearest)
    narrow = _mutual(nearest[:, : k1 // 2 + 1])
    # Take in a neighbour's own, narrower set when two thirds of it are already ours.
    common = (
        (wide @ narrow.T).multiply(wide).multiply(1 / np.maximum(narrow.sum(axis=1), 1)[None, :])
    )
    rows, columns = (wide + (common > 2 / 3).astype(np.float32) @ narrow).nonzero()
    cosines = np.concatenate(
        [
            (vectors[r] * vectors[c]).sum(axis=1)
            for r, c in zip(np.array_split(rows, 64), np.array_split(columns, 64), strict=True)
        ]
    )
    encoded = sparse.csr_array(
        (np.exp(-(1 - cosines) / farthest[rows]), (rows, columns)), wide.shape
    )
    encoded = encoded.multiply(1 / np.maximum(encoded.sum(axis=1), 1e-9)[:, None])
    return (_graph(nearest[:, :k2]) @ encoded / min(k2, len(vectors))).tocsr(), farthest


def _neighbours(vectors: Floats, count: int) -> tuple[Ints, Floats]:
    """Each vector's nearest, itself first, and its cosine distance to the farthest."""
    nearest = []
    farthest = []
    for first in range(0, len(vectors), ROWS_AT_ONCE):
        distances = 1 - vectors[first : first + ROWS_AT_ONCE] @ vectors.T
        closest = np.argpartition(distances, count - 1, axis=1)[:, :count]
        order = np.argsort(np.take_along_axis(distances, closest, axis=1), axis=1)
        nearest.append(np.take_along_axis(closest, order, axis=1))
        farthest.append(np.maximum(distances.max(axis=1), 1e-6))
    return np.concatenate(nearest), np.concatenate(farthest)


def _graph(nearest: Ints) -> sparse.csr_array:
    starts = np.arange(len(nearest) + 1) * nearest.shape[1]
    return sparse.csr_array(
        (np.ones(nearest.size, np.float32), nearest.flatten(), starts), (len(nearest),) * 2
    )


def _mutual(nearest: Ints) -> sparse.csr_array:
    graph = _graph(nearest)
    return graph.multiply(graph.T).tocsr()
