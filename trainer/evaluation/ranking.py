"""CMC and mean average precision."""

from dataclasses import dataclass

import numpy as np

from streamreid.core.arrays import Floats, Ints
from streamreid.core.errors import InputError

MAX_RANK = 50


@dataclass(frozen=True, slots=True)
class Ranking:
    cmc: Floats  # (MAX_RANK,) percent of queries with a match by each rank
    mean_ap: float  # percent


def score_ranking(
    scores: Floats, query_people: Ints, query_views: Ints, gallery_people: Ints, gallery_views: Ints
) -> Ranking:
    """`scores` is (queries, gallery), higher for more alike; a tie goes to the earlier item.

    A query's own person in its own view is ignored, and so is a query with no other match.
    """
    firsts = []
    precisions = []
    for row, person, view in zip(scores, query_people, query_views, strict=True):
        own = gallery_people == person
        matches = np.flatnonzero(own & (gallery_views != view))
        if len(matches):
            rivals = np.flatnonzero(~own & (row >= row[matches].min()))
            contenders = np.sort(np.concatenate([matches, rivals]))
            ranks = np.flatnonzero(own[contenders[np.argsort(-row[contenders], kind="stable")]]) + 1
            firsts.append(ranks[0])
            precisions.append((np.arange(1, len(ranks) + 1) / ranks).mean())
    if not firsts:
        raise InputError(
            "no query has a match in the gallery; each person needs two pictures or more"
        )
    cmc = (np.array(firsts)[:, None] <= np.arange(1, MAX_RANK + 1)).mean(axis=0)
    return Ranking(100 * cmc, 100 * float(np.mean(precisions)))


def mean_ranking(rankings: list[Ranking]) -> Ranking:
    return Ranking(
        np.mean([r.cmc for r in rankings], axis=0), float(np.mean([r.mean_ap for r in rankings]))
    )
