"""Deciding who is who, among the tracklets of one space.

Nothing is final: each update puts a small neighbourhood of people up for clustering again.
"""

import math
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from streamreid.arrays import Bools, Floats, unit
from streamreid.gallery.clustering import agglomerate
from streamreid.gallery.cohort import MAX_PEOPLE, Cohort
from streamreid.gallery.continuity import CONTINUITY_S
from streamreid.gallery.evidence import Prior, Witness, seen_together, told_apart
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.learning import learn_site
from streamreid.gallery.naming import name_clusters
from streamreid.gallery.records import Tracklet, seen_in
from streamreid.gallery.settings import LinkSettings
from streamreid.gallery.table import Table

CANDIDATES = 3  # the most alike people that each tracklet is weighed against
CANDIDATE_ODDS = -6.0  # unless their looks alone put them below this
TRACKLETS_AT_ONCE = 24
YOUNG = 6  # updates
WITNESSES = 32  # a person's tracklets nearest in time speak for the rest
LATEST_PER_CAMERA = 400  # the site is learned from these
RECONSIDERED = 200  # the latest tracklets, linked again whenever the site has been learned anew
MIN_UPDATES_TO_LEARN = 40
HORIZONS_S = (120, 600, 3000, 15_000, 86_400)


class Matcher:
    def __init__(self, gallery: Gallery, space: str, settings: LinkSettings) -> None:
        self._gallery, self._space, self._settings = gallery, space, settings
        self._witness = Witness(gallery.sites[space], settings)
        self._latest: dict[str, dict[str, None]] = defaultdict(dict)  # keys by camera, in order
        self._people: Table[int] = Table(vectors=np.empty((0, 0)), spans=np.empty((0, 2)))
        self._showing: dict[str, str] = {}  # each camera's current recording
        self._updates = 0.0  # since the site was learned
        own = sorted(seen_in(space, gallery.tracklets.values()), key=lambda t: t.end)
        self._note(own)
        self._updates = 0
        self._index_everyone({t.person for t in own if t.person is not None})

    def link(self, keys: list[str]) -> None:
        """Place tracklets that have just been stored or changed."""
        tracklets = self._current(keys)
        self._note(tracklets)
        self.index({t.person for t in tracklets if t.person is not None})
        self._updates += len(keys)
        known = sum(map(len, self._latest.values()))
        if self._updates >= max(
            min(MIN_UPDATES_TO_LEARN, 2 * known), known / 2, len(self._people.keys) / 4
        ):
            self.reconsider()
        # Another second adds little to a long tracklet that has its person.
        due = [
            t.key
            for t in tracklets
            if t.closed or t.person is None or t.sequence <= YOUNG or t.sequence % 3 == 0
        ]
        self._relink_all(due, TRACKLETS_AT_ONCE)

    def reconsider(self) -> None:
        """Learn the site anew, and link the latest tracklets again by it."""
        self._relink_all([t.key for t in self.learn()[-RECONSIDERED:]], RECONSIDERED)

    def learn(self) -> list[Tracklet]:
        """Learn the site from the latest tracklets, and return them."""
        latest = self._current(key for keys in self._latest.values() for key in keys)
        latest.sort(key=lambda t: t.start)
        linked = [t for t in latest if t.person is not None]
        site = learn_site(self._witness.site.space, linked, self._settings)
        self._gallery.write("site", self._space, site)
        self._witness, self._updates = Witness(site, self._settings), 0
        self._index_everyone(list(self._people.keys))
        return latest

    def crowd(self, time: float) -> int:
        """How many people were seen within the window before this time."""
        return int(np.count_nonzero(self._people["spans"][:, 1] >= time - self._settings.window_s))

    def index(self, people: Iterable[int]) -> None:
        """Bring these people's mean descriptors up to date."""
        groups = {}
        for person in people:
            members = list(self._gallery.members.get(person, {}).values())
            if own := seen_in(self._space, members[-WITNESSES:]):
                groups[person] = own
            else:
                self._people.discard(person)
        tracklets = [t for group in groups.values() for t in group]
        if not tracklets:
            return
        firsts = np.cumsum([0, *map(len, groups.values())])[:-1]
        weights, starts, ends = np.array([(t.weight, t.start, t.end) for t in tracklets]).T
        weights = np.minimum(weights, self._settings.full_weight).astype(np.float32)[:, None]
        means = unit(np.add.reduceat(self._witness.site.vectors(tracklets) * weights, firsts))
        spans = np.array([np.minimum.reduceat(starts, firsts), np.maximum.reduceat(ends, firsts)])
        self._people.put(list(groups), vectors=means, spans=spans.T)

    def _index_everyone(self, people: Iterable[int]) -> None:
        self.index(people)
        latest = np.argsort(self._people["spans"][:, 1])[-MAX_PEOPLE:]
        self._witness.cohort = Cohort(self._people["vectors"][latest])

    def _current(self, keys: Iterable[str]) -> list[Tracklet]:
        return seen_in(self._space, filter(None, map(self._gallery.tracklets.get, keys)))

    def _note(self, tracklets: list[Tracklet]) -> None:
        for tracklet in tracklets:
            latest = self._latest[tracklet.camera]
            # Files from different places often share a name, so each recording is learned afresh.
            if self._showing.setdefault(tracklet.camera, tracklet.recording) != tracklet.recording:
                self._showing[tracklet.camera], self._updates = tracklet.recording, math.inf
                latest.clear()
            latest.pop(tracklet.key, None)
            latest[tracklet.key] = None
            if len(latest) > LATEST_PER_CAMERA:
                del latest[next(iter(latest))]

    def _relink_all(self, keys: list[str], at_once: int) -> None:
        for first in range(0, len(keys), at_once):
            if tracklets := self._current(keys[first : first + at_once]):
                self._relink(tracklets)

    def _relink(self, loose: list[Tracklet]) -> None:
        starts, ends = self._people["spans"].T
        absences = np.maximum(
            min(t.start for t in loose) - ends, starts - max(t.end for t in loose)
        )
        people = self._look_alikes(loose, absences <= self._settings.window_s)
        nearby = self._nearby(loose)
        people |= {t.person for t in loose + nearby if t.person is not None}
        # Tracklets that nobody has claimed yet get another chance beside each new neighbour.
        free = {t.key: t for t in loose + [t for t in nearby if t.person is None] if not t.bond}
        rests = [self._rest_of(person, free) for person in sorted(people)]
        groups = [[tracklet] for tracklet in free.values()] + [rest for rest in rests if rest]
        speakers = [self._witnesses(seen_in(self._space, group), loose) for group in groups]
        evidence = self._witness.weigh(
            [t for group in speakers for t in group], self._prior(absences)
        )
        apart = seen_together(groups, self._settings.together_s) | told_apart(groups)
        likeness = self._witness.site.current_calibration.log_ratio
        joined = agglomerate(list(map(len, speakers)), evidence, likeness, apart)
        clusters = [[t for group in cluster for t in groups[group]] for cluster in joined]
        self.index(name_clusters(self._gallery, clusters, self._settings.min_weight))

    def _rest_of(self, person: int, free: dict[str, Tracklet]) -> list[Tracklet]:
        """A person's tracklets that stay together. One of them must be in this space."""
        members = self._gallery.members[person]
        rest = [t for key, t in members.items() if key not in free]
        if rest and not any(t.seen_in(self._space) for t in reversed(rest)):
            rest.append(free.pop(next(key for key in members if key in free)))
        return rest

    def _prior(self, absences_s: Floats) -> Prior:
        """Two sightings are less likely one person the more people were about in between."""
        s = self._settings
        horizons_s = HORIZONS_S if s.learn_topology else HORIZONS_S[-1:]
        crowds = [
            np.count_nonzero(absences_s <= min(horizon, s.window_s)) for horizon in horizons_s
        ]
        odds = s.prior - s.crowd_cost * np.log1p(crowds)
        odds[0] += s.recent_bonus * s.learn_topology

        def prior(gaps_s: Floats) -> Floats:
            # Beyond the window nobody is linked: clothes change.
            return np.where(
                gaps_s > s.window_s,
                -np.inf,
                np.interp(np.log(np.maximum(gaps_s, 1)), np.log(horizons_s), odds),
            )

        return prior

    def _look_alikes(self, loose: list[Tracklet], inside: Bools) -> set[int]:
        """The people in the window whom these tracklets resemble most."""
        crowd = int(inside.sum())
        if not crowd:
            return set()
        site = self._witness.site
        calibration = site.current_calibration
        cosines = site.vectors(loose) @ self._people["vectors"].T
        cosines[:, ~inside] = -np.inf
        people, rows = set(), np.arange(len(loose))
        for _ in range(min(CANDIDATES + 1, crowd)):  # one of them is the tracklet's own person
            best = cosines.argmax(axis=1)
            odds = calibration.log_ratio(cosines[rows, best], calibration.same_mean)
            people |= {
                self._people.keys[row] for row in best[odds - math.log(crowd) > CANDIDATE_ODDS]
            }
            cosines[rows, best] = -np.inf
        return people

    def _nearby(self, loose: list[Tracklet]) -> list[Tracklet]:
        """Tracklets of about the same time, in these cameras and those that overlap them."""
        loose = [t for t in loose if t.path_f32]
        cameras = {t.camera for t in loose}
        cameras |= {o.target for o in self._witness.site.overlaps if o.source in cameras}
        since = min((t.start for t in loose if t.closed), default=np.inf)
        since = min(since, min((t.end for t in loose), default=np.inf)) - CONTINUITY_S
        nearby = []
        for camera in sorted(cameras):
            for key in reversed(self._latest[camera]):
                tracklet = self._gallery.tracklets.get(key)
                if tracklet is None or tracklet.end < since:
                    break
                nearby.append(tracklet)
        return seen_in(self._space, nearby)

    def _witnesses(self, group: list[Tracklet], loose: list[Tracklet]) -> list[Tracklet]:
        if len(group) <= WITNESSES:
            return group
        start, end = min(t.start for t in loose), max(t.end for t in loose)
        distances = np.array([max(t.start - end, start - t.end, 0) for t in group])
        cutoff = np.partition(distances, WITNESSES)[WITNESSES]
        return [t for t, distance in zip(group, distances, strict=True) if distance <= cutoff]
