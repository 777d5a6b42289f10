"""All the watches of one space, weighed against people in one product."""

from collections.abc import Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np

from streamreid.core.arrays import Floats
from streamreid.core.vocabulary import PETA_ATTRIBUTES
from streamreid.gallery.exclusion import seen_together
from streamreid.gallery.people import attribute_probabilities, representatives_of
from streamreid.gallery.records import Tracklet, seen_in
from streamreid.gallery.site import Site
from streamreid.gallery.watch_records import Hours, Watch
from streamreid.search.query import SETTINGS, Query, capped_weights, doubt, likelihoods


class Watchlist:
    """A watch whose pictures this space has not described yet is left out."""

    def __init__(self, watches: Sequence[Watch], site: Site) -> None:
        space, self.site = site.space.id, site
        by_looks = [watch for watch in watches if space in watch.views]
        self.watches = by_looks + [watch for watch in watches if not watch.views]
        self.columns = {watch.name: column for column, watch in enumerate(self.watches)}
        self.thresholds = np.array([watch.threshold for watch in self.watches])
        self._queries = by_looks and Query.each([watch.views[space] for watch in by_looks], site)
        self._attributes = np.zeros((len(PETA_ATTRIBUTES), len(self.watches)), np.float32)
        for column, watch in enumerate(self.watches):
            self._attributes[[PETA_ATTRIBUTES.index(a) for a in watch.attributes], column] = 1
        self._by_attributes = self._attributes.any(axis=0)
        self.of_person = [(c, w.person) for c, w in enumerate(self.watches) if w.person]

    def by_looks(self, people: list[list[Tracklet]], crowd: int) -> Floats:
        """(people, watches) probabilities. Each person has a tracklet in this space."""
        probabilities = np.ones((len(people), len(self.watches)), np.float32)
        if self._queries:
            groups = [representatives_of(seen_in(self.site.space.id, own)) for own in people]
            tracklets = [t for group in groups for t in group]
            weights = np.array([[t.weight] for t in tracklets], np.float32)
            cosines = self.site.vectors(tracklets) @ self._queries.vector.T
            ratios = likelihoods(self.site, cosines, weights, self._queries.trust)
            owners = np.repeat(np.eye(len(groups), dtype=np.float32), list(map(len, groups)), 1)
            ratios = owners @ ratios / (owners @ capped_weights(weights))
            # A watch is for one person, so those who were seen together compete for it.
            rivals = np.zeros((len(groups),) * 2, np.float32)
            for first, second in seen_together(groups, SETTINGS.together_s):
                rivals[first, second] = rivals[second, first] = first != second
            probabilities[:, : ratios.shape[1]] = ratios / (
                ratios + doubt(crowd, crowd) + rivals @ ratios
            )
        return probabilities

    def by_attributes(self, people: list[list[Tracklet]]) -> Floats:
        logs = np.full((len(people), len(PETA_ATTRIBUTES)), -30, np.float32)
        for row, own in enumerate(people if self._by_attributes.any() else ()):
            if len(probabilities := attribute_probabilities(representatives_of(own))) == len(
                PETA_ATTRIBUTES
            ):
                logs[row] = np.log(probabilities + 1e-12)
        return np.asarray(np.exp(logs @ self._attributes))


def applies(watch: Watch, tracklet: Tracklet) -> bool:
    """Whether the watch was on duty for this tracklet."""
    return (
        (not watch.cameras or tracklet.camera in watch.cameras)
        and watch.created_at <= tracklet.stored_at <= (watch.expires_at or np.inf)
        and (not watch.hours or _during(watch.hours, tracklet.end))
    )


def _during(hours: Hours, time: float) -> bool:
    local = datetime.fromtimestamp(time, ZoneInfo(hours.zone))
    return (60 * local.hour + local.minute - hours.start) % 1440 < (
        (hours.end - hours.start) % 1440 or 1440
    )
