"""All the evidence on whether tracklets show one person, pair by pair."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from streamreid.core.arrays import Bools, Floats
from streamreid.gallery.records import Tracklet
from streamreid.gallery.settings import LinkSettings
from streamreid.gallery.site import Site
from streamreid.linking import transits
from streamreid.linking.cohort import Cohort
from streamreid.linking.continuity import CONTINUITY_S, continuity
from streamreid.linking.overlaps import REMEMBERED_WALKS, FloorMap, Walk, agreement
from streamreid.search.query import reliability

MAX_REMEMBERED_PAIRS = 200_000

Prior = Callable[[Floats], Floats]  # seconds between two tracklets to log odds


@dataclass(frozen=True, slots=True)
class Evidence:
    weights: Floats  # (N,)
    cosines: Floats  # (N, N), of centred descriptors
    commonness: Floats  # (N,), to be taken off each tracklet's cosines
    expected: Floats  # (N, N): the cosine that each pair should have if it is one person
    prior: Floats  # (N, N) log odds from timing; between groups the best pair counts
    place: Floats  # (N, N) log likelihood ratios from time and place; -inf where impossible


def same_person_cosines(
    tracklets: list[Tracklet], same_mean: float, settings: LinkSettings
) -> Floats:
    """(N, N): the cosine to expect of each pair if it shows one person."""
    trust = reliability(np.array([t.weight for t in tracklets]), settings)
    rise = settings.same_camera_rise * (1 - same_mean) * same_camera(tracklets)
    return np.asarray((same_mean + rise) * np.outer(trust, trust))


def same_camera(tracklets: list[Tracklet]) -> np.ndarray:
    cameras = np.unique([t.camera for t in tracklets], return_inverse=True)[1]
    return np.equal.outer(cameras, cameras)


def gaps_between(tracklets: list[Tracklet]) -> Floats:
    """(N, N) seconds between tracklets; minus the time that they share, if they share any."""
    starts, ends = np.array([(t.start, t.end) for t in tracklets]).T
    return np.asarray(np.maximum.outer(starts, starts) - np.minimum.outer(ends, ends))


class PairScorer:
    """Weighs tracklets by one state of what is known about the site."""

    def __init__(self, site: Site, settings: LinkSettings) -> None:
        self.site, self._settings = site, settings
        self._overlaps = {(o.source, o.target): FloorMap(o) for o in site.overlaps}
        self._transits = {(t.source, t.target): t for t in (*site.transits, *settings.transits)}
        self._neighbours: dict[str, list[tuple[str, float]]] = defaultdict(list)
        for source, target in self._overlaps:
            self._neighbours[source].append((target, 0.0))
        for way in self._transits.values():
            if way.fastest_s > 0:
                self._neighbours[way.source].append((way.target, 1.25 * way.slowest_s))
        self._known: dict[tuple[object, ...], tuple[float, float]] = {}
        self._walks: dict[tuple[object, ...], Walk] = {}

    def weigh(
        self, tracklets: list[Tracklet], prior: Prior, cohort: Cohort, open_pairs: Bools
    ) -> Evidence:
        """Time and place are weighed only for `open_pairs`, (N, N), as that is slow."""
        weights = np.minimum([t.weight for t in tracklets], self._settings.full_weight)
        vectors = self.site.vectors(tracklets)
        expected = same_person_cosines(
            tracklets, self.site.current_calibration.same_mean, self._settings
        )
        np.fill_diagonal(expected, 1)
        gaps = gaps_between(tracklets)
        timely, place = self._place(tracklets, gaps, open_pairs)
        return Evidence(
            weights,
            vectors @ vectors.T,
            self._settings.commonness_cost * cohort.commonness(vectors),
            expected,
            prior(gaps) + timely,
            place,
        )

    def _place(self, tracklets: list[Tracklet], gaps: Floats, open_pairs: Bools) -> Floats:
        """(2, N, N): evidence from a usual transit, and all other evidence of time and place."""
        place = np.zeros((2, *gaps.shape))
        names, cameras = np.unique([t.camera for t in tracklets], return_inverse=True)
        reach_s = self._reaches_s(names.tolist())
        near = open_pairs & (gaps < reach_s[cameras][:, cameras])
        near &= np.not_equal.outer(cameras, cameras) | (gaps >= -self._settings.together_s)
        if len(self._known) > MAX_REMEMBERED_PAIRS:
            self._known.clear()
        if len(self._walks) > REMEMBERED_WALKS:
            self._walks.clear()
        keys, ends = [t.key for t in tracklets], [t.end for t in tracklets]
        rows, columns = np.nonzero(np.triu(near, 1))
        values: list[float] = []
        for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
            # A pair's evidence stands until the one that ends first is seen again.
            pair = keys[row], keys[column], min(ends[row], ends[column])
            if (known := self._known.get(pair)) is None:
                known = self._known[pair] = self._pair(tracklets[row], tracklets[column])
            values += known
        place[:, rows, columns] = place[:, columns, rows] = np.reshape(values, (-1, 2)).T
        return place

    def _reaches_s(self, cameras: list[str]) -> Floats:
        """Between each two cameras, the gap from which time and place say nothing."""
        places = {camera: place for place, camera in enumerate(cameras)}
        reaches_s = np.full((len(cameras),) * 2, -np.inf)
        for camera, place in places.items():
            for other, reach_s in self._neighbours.get(camera, ()):
                if other in places:
                    reaches_s[place, places[other]] = max(reaches_s[place, places[other]], reach_s)
        np.fill_diagonal(reaches_s, CONTINUITY_S)
        return np.maximum(reaches_s, reaches_s.T)

    def _pair(self, earlier: Tracklet, later: Tracklet) -> tuple[float, float]:
        if later.start < earlier.start:
            earlier, later = later, earlier
        cameras, gap_s = (earlier.camera, later.camera), later.start - earlier.end
        has_paths = earlier.path_f32 and later.path_f32
        if earlier.camera == later.camera:
            return 0.0, continuity(earlier, later, self._settings) if has_paths else 0.0
        transit = self._transits.get(cameras)
        timing = transits.timing(gap_s, transit) if transit else 0.0
        evidence = min(timing, 0.0)
        if has_paths and gap_s < 0 and cameras in self._overlaps:
            evidence += agreement(
                self._walk(earlier, later), self._walk(later, earlier), self._settings
            )
        return max(timing, 0.0), evidence

    def _walk(self, tracklet: Tracklet, other: Tracklet) -> Walk:
        key = tracklet.camera, tracklet.run, tracklet.track, tracklet.sequence, other.camera
        if key not in self._walks:
            cameras = tracklet.camera, other.camera
            error_back = self._overlaps[cameras[::-1]].error
            self._walks[key] = self._overlaps[cameras].walk(tracklet, error_back)
        return self._walks[key]
