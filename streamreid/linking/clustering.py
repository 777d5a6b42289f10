"""Joining groups of tracklets, strongest evidence first, while the link is beyond doubt."""

from dataclasses import dataclass

import numpy as np

from streamreid.core.arrays import Bools, Floats
from streamreid.linking.evidence import Evidence
from streamreid.linking.naming import SUBSTANTIAL
from streamreid.linking.terms import SUMMED

CONTINUITY = SUMMED.index("continuity")
HOPELESS = -30.0  # log odds; anything lower is impossible in effect


@dataclass(frozen=True, slots=True)
class Cluster:
    """Groups that show one person."""

    probabilities: dict[int, float]  # by group: that of the least sure link that put it here
    nearest: int  # a group of the cluster that this one came closest to joining
    nearest_probability: float


class Agglomeration:
    """Clusters the evidence's groups. Those that are `apart`, (G, G), are never joined.

    Each group is apart from itself.
    """

    def __init__(self, evidence: Evidence, weights: Floats, apart: Bools) -> None:
        self._evidence = evidence
        self._weights = weights
        self._looks = evidence.looks.copy()
        self._highest = evidence.highest.copy()
        self._summed = evidence.summed.copy()
        self._apart = apart | evidence.impossible
        self._animate = evidence.animate.copy()
        self._starts = evidence.starts.copy()
        self._masses = evidence.weights.copy()
        self.members = {group: {group: 1.0} for group in range(len(apart))}
        self.odds = self._odds(slice(None))

    def clusters(self, min_probability: float) -> list[Cluster]:
        """Make every link that is at least this probable."""
        least = np.log(min_probability / (1 - min_probability))
        joined = True
        while joined:  # a link may become sure once its rival has gone to someone else
            joined = False
            untried = self.odds.copy()
            while untried.max() >= least:
                kept, gone = divmod(int(untried.argmax()), len(untried))
                untried[kept, gone] = untried[gone, kept] = -np.inf
                if (probability := self.probability(kept, gone)) >= min_probability:
                    self.join(kept, gone, probability)
                    untried[gone] = untried[:, gone] = -np.inf
                    untried[kept] = untried[:, kept] = self.odds[kept]
                    joined = True
        nearest = self.odds.argmax(axis=1).tolist()
        return [
            Cluster(members, nearest[group], self.probability(group, nearest[group]))
            for group, members in self.members.items()
        ]

    def probability(self, one: int, other: int) -> float:
        """That two clusters are one person, given the links that this one would rule out."""
        odds = self.odds[one, other]
        if odds < HOPELESS:
            return 0.0
        rivals = self.rivals(one, other)
        choices = np.maximum(self.odds[one, rivals], self.odds[other, rivals])
        return float(np.exp(odds - np.logaddexp.reduce([0.0, odds, *choices.tolist()])))

    def rivals(self, one: int, other: int) -> Bools:
        """The clusters that could be one of these two, but not both."""
        rivals: Bools = self._apart[one] != self._apart[other]
        rivals[[one, other]] = False
        return rivals

    def join(self, kept: int, gone: int, probability: float) -> None:
        """The doubt is about the later cluster, unless the earlier one is only a scrap."""
        earlier, later = sorted((kept, gone), key=self._starts.__getitem__)
        doubted = earlier if self._masses[earlier] < SUBSTANTIAL * self._masses[later] else later
        self.members[doubted] = {
            group: min(own, probability) for group, own in self.members[doubted].items()
        }
        self.members[kept] |= self.members.pop(gone)
        for pairs, combine in (
            (self._looks, np.add),
            (self._summed, np.add),
            (self._highest, np.maximum),
            (self._apart, np.logical_or),
        ):
            combine(pairs[..., kept, :], pairs[..., gone, :], out=pairs[..., kept, :])
            combine(pairs[..., kept], pairs[..., gone], out=pairs[..., kept])
        self._apart[gone] = self._apart[:, gone] = True
        self._animate[kept] |= self._animate[gone]
        self._starts[kept] = self._starts[earlier]
        self._masses[kept] += self._masses[gone]
        self.odds[gone] = self.odds[:, gone] = -np.inf
        self.odds[kept] = self.odds[:, kept] = self._odds(slice(kept, kept + 1))[0]

    def terms(self, rows: slice) -> Floats:
        """(terms, rows, groups), in the order of `TERMS`."""
        lengths = np.sqrt(np.maximum(self._looks[:3].diagonal(axis1=1, axis2=2), 1e-12))
        lengths = lengths[[0, 1, 2, 0]]  # commonness is in cosines
        means = self._looks[:, rows] / (lengths[:, rows, None] * lengths[:, None])
        lighter = np.minimum.outer(self._masses[rows], self._masses)
        appearance = self._evidence.appearance_terms(means, lighter)
        return np.array([*appearance, *self._highest[:, rows], *self._summed[:, rows]])

    def _odds(self, rows: slice) -> Floats:
        odds = np.einsum("t,trg->rg", self._weights, self.terms(rows))
        # What has never moved can only be someone who stopped there.
        by_looks_alone = self._summed[CONTINUITY, rows] <= 0
        lifeless = ~(self._animate[rows, None] & self._animate)
        odds[self._apart[rows] | (lifeless & by_looks_alone)] = -np.inf
        return np.asarray(odds)
