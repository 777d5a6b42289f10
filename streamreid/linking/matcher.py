"""Deciding who is who, among the tracklets of one space.

Nothing is final: each update puts a small neighbourhood of people up for clustering again.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from operator import attrgetter

import numpy as np

from streamreid.core.arrays import Bools, Floats
from streamreid.gallery.exclusion import seen_together, told_apart
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.people import REPRESENTATIVES
from streamreid.gallery.records import Suggestion, Tracklet, seen_in
from streamreid.gallery.settings import LinkSettings
from streamreid.linking.candidates import CandidateIndex
from streamreid.linking.clustering import Agglomeration, Cluster
from streamreid.linking.continuity import CONTINUITY_S
from streamreid.linking.evidence import Crowd, PairScorer
from streamreid.linking.learning import learn_site
from streamreid.linking.naming import is_scrap, name_clusters
from streamreid.linking.terms import fitted_weights

TRACKLETS_AT_ONCE = 24
SCANNED_AT_ONCE = 240
YOUNG = 6  # updates
RUSH = 100  # with more updates at once than this, the linker is behind
LATEST_PER_CAMERA = 400  # the site is learned from these
LATEST_IN_ALL = 16_000
RECONSIDERED = 200  # the latest tracklets, linked again whenever the site has been learned anew
MIN_UPDATES_TO_LEARN = 40
HORIZONS_S = (120, 600, 3000, 15_000, 86_400)
# Ties are broken by looks, so that no result depends on the cameras' names or their order.
BY_START = attrgetter("start", "end", "descriptor_f16")
BY_END = attrgetter("end", "start", "descriptor_f16")


class Matcher:
    """Links the tracklets of one embedding space, and keeps what is known of its site fresh."""

    def __init__(self, gallery: Gallery, space: str, settings: LinkSettings) -> None:
        self._gallery = gallery
        self._space = space
        self._settings = settings
        self._scorer = PairScorer(gallery.sites[space], settings)
        self._weights = np.array(settings.weights or fitted_weights())
        self._latest: dict[str, dict[str, None]] = defaultdict(dict)  # keys by camera, in order
        self._candidates = CandidateIndex(gallery, gallery.sites[space], settings)
        self._showing: dict[str, str] = {}  # each camera's current recording
        self._updates = 0.0  # since the site was learned
        by_camera = defaultdict(list)
        for tracklet in seen_in(space, gallery.tracklets.values()):
            by_camera[tracklet.camera].append(tracklet)
        for own in by_camera.values():
            self._note(sorted(own, key=attrgetter("end"))[-LATEST_PER_CAMERA:])
        self._updates = 0

    def link(self, keys: list[str]) -> None:
        """Place tracklets that have just been stored or changed."""
        tracklets = sorted(self._current(keys), key=BY_END)
        self._note(tracklets)
        self._updates += len(keys)
        known = min(sum(map(len, self._latest.values())), LATEST_IN_ALL)
        if self._updates >= max(
            min(MIN_UPDATES_TO_LEARN, 2 * known), known / 2, len(self._candidates) / 4
        ):
            self.reconsider()
        # Another second adds little to a long tracklet that has its person, and in a rush any
        # that has its person waits until it ends.
        calm = len(keys) <= RUSH
        due = [
            t
            for t in tracklets
            if t.closed
            or t.person is None
            or (calm and (t.sequence <= YOUNG or t.sequence % 3 == 0))
        ]
        self.index({t.person for t in (tracklets if calm else due) if t.person is not None})
        if not calm:  # neighbours go together, which keeps each clustering small
            turns = {t.camera: turn for turn, t in enumerate(due)}
            due.sort(key=lambda t: turns[t.camera])
        for first in range(0, len(due), SCANNED_AT_ONCE):
            self._relink_all(due[first : first + SCANNED_AT_ONCE], TRACKLETS_AT_ONCE)

    def reconsider(self) -> None:
        """Learn the site anew, and link the latest tracklets again by it."""
        if latest := self.learn()[-RECONSIDERED:]:
            self._relink_all(latest, RECONSIDERED)

    def learn(self) -> list[Tracklet]:
        """Learn the site from the latest tracklets, and return them."""
        each = LATEST_IN_ALL // max(len(self._latest), 1) + 1
        latest = self._current(key for keys in self._latest.values() for key in list(keys)[-each:])
        latest.sort(key=BY_START)
        linked = [t for t in latest if t.person is not None]
        site = learn_site(self._scorer.site.space, linked, self._settings)
        self._gallery.write("site", self._space, site)
        self._scorer = PairScorer(site, self._settings)
        self._updates = 0
        self._candidates.use(site)
        return latest

    def crowd(self, time: float) -> int:
        """How many people were seen within the window before this time."""
        absences_s = self._candidates.absences_s(time, math.inf)
        return int(np.count_nonzero(absences_s <= self._settings.window_s))

    def index(self, people: Iterable[int]) -> None:
        """Bring these people's mean descriptors up to date."""
        self._candidates.update(people)

    def _current(self, keys: Iterable[str]) -> list[Tracklet]:
        return seen_in(self._space, filter(None, map(self._gallery.tracklets.get, keys)))

    def _note(self, tracklets: list[Tracklet]) -> None:
        for tracklet in tracklets:
            latest = self._latest[tracklet.camera]
            # Files from different places often share a name, so each recording is learned afresh.
            if self._showing.setdefault(tracklet.camera, tracklet.recording) != tracklet.recording:
                self._showing[tracklet.camera] = tracklet.recording
                self._updates = math.inf
                latest.clear()
            latest.pop(tracklet.key, None)
            latest[tracklet.key] = None
            if len(latest) > LATEST_PER_CAMERA:
                del latest[next(iter(latest))]

    def _relink_all(self, tracklets: list[Tracklet], at_once: int) -> None:
        """One scan of everyone serves all; only those who change on the way are scanned again."""
        alike = self._candidates.look_alikes(tracklets)
        changed: set[int] = set()
        for first in range(0, len(tracklets), at_once):
            loose = self._current(t.key for t in tracklets[first : first + at_once])
            found = alike[first : first + at_once]
            found += self._candidates.look_alikes(loose, changed) if changed else []
            people = {
                person for some in found for person in some if person in self._gallery.members
            }
            changed |= self._relink(loose, people)

    def _relink(self, loose: list[Tracklet], people: set[int]) -> set[int]:
        """Cluster them with these people and their neighbours, and return who changed."""
        absences = self._candidates.absences_s(
            min(t.start for t in loose), max(t.end for t in loose)
        )
        nearby = self._nearby(loose)
        people |= {t.person for t in loose + nearby if t.person is not None}
        # Tracklets that nobody has claimed yet get another chance beside each new neighbour.
        free = {
            t.key: t for t in loose + [t for t in nearby if t.person is None] if not t.must_link
        }
        since = min((t.start for t in free.values()), default=math.inf)
        parts = [self._rest_of(person, free, since) for person in sorted(people)]
        parts = [([t], []) for t in free.values()] + [part for part in parts if part[0]]
        groups = [part[0] for part in parts]
        dormant = [part[1] for part in parts]
        representatives = [
            self._representatives(seen_in(self._space, group), loose) for group in groups
        ]
        apart = self._apart(groups)
        crowd = self._crowd_term(absences)
        evidence = self._scorer.weigh(representatives, crowd, self._candidates.cohort, apart)
        while True:  # people are joined only once their whole pasts have been found to allow it
            agglomeration = Agglomeration(evidence, self._weights, apart)
            joined = agglomeration.clusters(self._settings.min_probability)
            before = apart.sum()
            for cluster in joined:
                rests = [group for group in cluster.probabilities if group >= len(free)]
                if len(rests) > 1 and any(dormant[group] for group in rests):
                    pasts = [dormant[group] + groups[group] for group in rests]
                    apart[np.ix_(rests, rests)] |= self._apart(pasts)
            if apart.sum() == before:
                break
        clusters = [[t for group in c.probabilities for t in groups[group]] for c in joined]
        doubtful = [c.nearest_probability >= self._settings.min_suggestion for c in joined]
        scraps = {n for n, own in enumerate(clusters) if is_scrap(own, doubtful[n], self._settings)}
        changed = name_clusters(self._gallery, clusters, scraps)
        for cluster in joined:
            self._store_doubt(cluster, groups, len(free))
        for group, past in zip(groups, dormant, strict=True):
            if past and (person := self._gallery.tracklets[group[0].key].person) != past[0].person:
                for tracklet in past:
                    self._gallery.amend(tracklet.key, person=person)
        self.index(changed)
        return changed

    def _store_doubt(self, cluster: Cluster, groups: list[list[Tracklet]], free: int) -> None:
        """The first `free` groups are single tracklets, which have just been weighed afresh."""
        stored = self._gallery.tracklets
        suggestion = None
        if cluster.nearest_probability >= self._settings.min_suggestion:
            other = max(groups[cluster.nearest], key=attrgetter("weight"))
            suggestion = Suggestion(other.key, round(cluster.nearest_probability, 2))
        for group, probability in cluster.probabilities.items():
            probability = round(probability, 2)
            if group < free:
                old = stored[groups[group][0].key]
                own = None if old.person is None else probability
                if (old.probability, old.suggestion) != (own, suggestion):
                    self._gallery.amend(old.key, probability=own, suggestion=suggestion)
            elif probability < 1:
                for tracklet in groups[group]:
                    if probability < (tracklet.probability or 1):
                        self._gallery.amend(tracklet.key, probability=probability)

    def _apart(self, groups: list[list[Tracklet]]) -> Bools:
        apart = np.eye(len(groups), dtype=bool)
        for first, second in seen_together(groups, self._settings.together_s) | told_apart(groups):
            apart[first, second] = apart[second, first] = True
        return apart

    def _rest_of(
        self, person: int, free: dict[str, Tracklet], since: float
    ) -> tuple[list[Tracklet], list[Tracklet]]:
        """A person's tracklets that stay together. One of them must be in this space.

        Those long before `since` come apart, as dormant: a regular has thousands.
        """
        members = self._gallery.members[person]
        rest = [t for key, t in members.items() if key not in free]
        if rest and not any(t.seen_in(self._space) for t in reversed(rest)):
            return [*rest, free.pop(next(key for key in members if key in free))], []
        if len(rest) <= 2 * REPRESENTATIVES:
            return rest, []
        rest.sort(key=attrgetter("end"))
        first = max(bisect_left(rest, since, key=attrgetter("end")) - REPRESENTATIVES, 0)
        active = rest[first:]
        past = rest[:first]
        if not seen_in(self._space, active):
            return rest, []
        return active + [t for t in past if t.cannot_link], past

    def _crowd_term(self, absences_s: Floats) -> Crowd:
        """Two sightings are less likely one person the more people were about in between."""
        window_s = self._settings.window_s
        horizons_s = HORIZONS_S if self._settings.learn_topology else HORIZONS_S[-1:]
        crowds = [np.count_nonzero(absences_s <= min(horizon, window_s)) for horizon in horizons_s]

        def term(gaps_s: Floats) -> Floats:
            log_gaps = np.log(np.maximum(gaps_s, 1))
            log_crowds = np.interp(log_gaps, np.log(horizons_s), np.log1p(crowds))
            # Beyond the window nobody is linked: clothes change.
            return np.where(gaps_s > window_s, -np.inf, -log_crowds)

        return term

    def _nearby(self, loose: list[Tracklet]) -> list[Tracklet]:
        """Tracklets of about the same time, in these cameras and those that overlap them."""
        loose = [t for t in loose if t.path_f32]
        cameras = {t.camera for t in loose}
        cameras |= {o.target for o in self._scorer.site.overlaps if o.source in cameras}
        since = min((t.start for t in loose if t.closed), default=np.inf)
        since = min(since, min((t.end for t in loose), default=np.inf)) - CONTINUITY_S
        until = max((t.end for t in loose), default=0) + CONTINUITY_S
        nearby = []
        for camera in cameras:
            for key in reversed(self._latest[camera]):
                tracklet = self._gallery.tracklets.get(key)
                if tracklet is None or tracklet.end < since:
                    break
                if tracklet.start <= until:
                    nearby.append(tracklet)
        return sorted(seen_in(self._space, nearby), key=BY_START)

    def _representatives(self, group: list[Tracklet], loose: list[Tracklet]) -> list[Tracklet]:
        if len(group) <= REPRESENTATIVES:
            return group
        start = min(t.start for t in loose)
        end = max(t.end for t in loose)
        distances = np.array([max(t.start - end, start - t.end, 0) for t in group])
        cutoff = np.partition(distances, REPRESENTATIVES)[REPRESENTATIVES]
        return [t for t, distance in zip(group, distances, strict=True) if distance <= cutoff]
