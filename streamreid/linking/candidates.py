"""The people whom a new tracklet could be, as arrays: only those within the window."""

import math
from collections.abc import Iterable

import numpy as np

from streamreid.core.arrays import Floats, unit
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.people import representatives_of
from streamreid.gallery.records import Tracklet, seen_in
from streamreid.gallery.settings import LinkSettings
from streamreid.gallery.site import Site
from streamreid.linking.cohort import MAX_PEOPLE, Cohort
from streamreid.search.table import Table

CANDIDATES = 4  # the most alike people that a tracklet is weighed against; one is its own
CANDIDATE_ODDS = -6.0  # unless their looks alone put them below this
PEOPLE_AT_ONCE = 256
SPARE_S = 600.0  # looking back this much further saves doing it again for each late tracklet


class CandidateIndex:
    def __init__(self, gallery: Gallery, site: Site, settings: LinkSettings) -> None:
        self._gallery, self._site, self._settings = gallery, site, settings
        self._people: Table[int] = Table(vectors=np.empty((0, 0)), spans=np.empty((0, 2)))
        self._since = math.inf  # everyone seen after this is here
        self._needed_since = math.inf  # by the tracklets since the site last changed
        self._cohort: Cohort | None = None

    def __len__(self) -> int:
        return len(self._people.keys)

    @property
    def cohort(self) -> Cohort:
        if self._cohort is None:
            latest = np.argsort(self._people["spans"][:, 1])[-MAX_PEOPLE:]
            self._cohort = Cohort(self._people["vectors"][latest])
        return self._cohort

    def use(self, site: Site) -> None:
        """Centre everyone anew, and let go of those whom the window has left behind."""
        if math.isfinite(self._needed_since):
            self._since = max(self._since, self._needed_since - SPARE_S)
        self._site, self._needed_since, self._cohort = site, math.inf, None
        everyone = list(self._people.keys)
        for person, end in zip(everyone, self._people["spans"][:, 1].tolist(), strict=True):
            if end < self._since:
                self._people.discard(person)
        self.update(list(self._people.keys))

    def absences_s(self, start: float, end: float) -> Floats:
        """For each person, the seconds between their sightings and this span."""
        self._cover(start - self._settings.window_s)
        starts, ends = self._people["spans"].T
        return np.asarray(np.maximum(start - ends, starts - end))

    def update(self, people: Iterable[int]) -> None:
        """Bring these people's mean descriptors up to date."""
        groups: dict[int, list[Tracklet]] = {}
        for person in people:
            members = representatives_of(self._gallery.members.get(person, {}).values())
            if own := seen_in(self._site.space.id, members):
                groups[person] = own
            else:
                self._people.discard(person)
            if len(groups) == PEOPLE_AT_ONCE:
                self._put(groups)
                groups = {}
        if groups:
            self._put(groups)

    def look_alikes(self, loose: list[Tracklet], among: set[int] | None = None) -> list[list[int]]:
        """For each tracklet, the people in the window whom it resembles most."""
        absences_s = self.absences_s(min(t.start for t in loose), max(t.end for t in loose))
        inside = absences_s <= self._settings.window_s
        rows = slice(None) if among is None else self._people.rows_of(among)
        vectors, places = self._people["vectors"][rows], np.arange(len(self))[rows]
        found: list[list[int]] = [[] for _ in loose]
        if not inside[rows].any():
            return found
        least = self._site.current_calibration.cosine_at(CANDIDATE_ODDS + math.log(inside.sum()))
        cosines = self._site.vectors(loose) @ vectors.T
        for own, row in zip(found, cosines, strict=True):
            columns = np.flatnonzero(row > least)
            columns = columns[inside[places[columns]]]
            best = places[columns[np.argsort(-row[columns])[:CANDIDATES]]]
            own += [self._people.keys[place] for place in best.tolist()]
        return found

    def _cover(self, since: float) -> None:
        self._needed_since = min(self._needed_since, since)
        if since < self._since:
            self._since, self._cohort = since - SPARE_S, None
            tracklets = self._gallery.tracklets.values()
            people = {t.person for t in tracklets if t.end >= self._since and t.person}
            self.update(sorted(people.difference(self._people.keys)))

    def _put(self, groups: dict[int, list[Tracklet]]) -> None:
        tracklets = [t for group in groups.values() for t in group]
        firsts = np.cumsum([0, *map(len, groups.values())])[:-1]
        weights, starts, ends = np.array([(t.weight, t.start, t.end) for t in tracklets]).T
        weights = np.minimum(weights, self._settings.full_weight).astype(np.float32)[:, None]
        means = unit(np.add.reduceat(self._site.vectors(tracklets) * weights, firsts))
        spans = np.array([np.minimum.reduceat(starts, firsts), np.maximum.reduceat(ends, firsts)])
        self._people.put(list(groups), vectors=means, spans=spans.T)
