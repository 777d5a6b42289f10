"""All the evidence on whether tracklets show one person, pair by pair."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from streamreid.core.arrays import Bools, Floats, Ints
from streamreid.gallery.records import Tracklet
from streamreid.gallery.settings import LinkSettings
from streamreid.gallery.site import Site
from streamreid.linking import transits
from streamreid.linking.cohort import Cohort
from streamreid.linking.continuity import CONTINUITY_S, STRIDE_S, continuity
from streamreid.linking.exchanges import Exchanges
from streamreid.linking.overlaps import REMEMBERED_WALKS, FloorMap, Walk, agreement
from streamreid.search.query import reliability

MAX_REMEMBERED_PAIRS = 200_000
RECENT_S = 10.0  # the "recent" term falls from 1 at this gap
FORGOTTEN_S = 600.0  # to 0 at this one
CLEAR_LEAD = 4.0  # deviations; a model that tells people apart by less is trusted less

Crowd = Callable[[Floats], Floats]  # seconds between two tracklets to the "crowd" term


@dataclass(frozen=True, slots=True)
class Evidence:
    """On G groups of tracklets. The terms are those of `linking.terms`, in its order."""

    site: Site
    groups: list[list[Tracklet]]
    weights: Floats  # (G,)
    starts: Floats  # (G,)
    animate: Bools  # (G,)
    # (4, G, G), summed over pairs of tracklets by weight: the cosine of their centred descriptors;
    # the one to expect if they are one person; whether they share a camera; how common they look.
    looks: Floats
    highest: Floats  # (terms, G, G)
    summed: Floats  # (terms, G, G)
    impossible: Bools  # (G, G): nobody could have moved so fast

    def appearance_terms(self, looks: Floats, lighter: Floats) -> list[Floats]:
        """From the `looks` of groups' mean descriptors, and the weight of each pair's lighter."""
        calibration = self.site.current_calibration
        cosines, expected, same_view, commonness = looks
        floor = max(calibration.different_mean, 0.0)
        lead = np.clip(expected - floor, 0, max(calibration.same_mean - floor, 0))
        trust = np.minimum(lead / (calibration.deviation * CLEAR_LEAD), 1)
        # The model's own deviation is the steadier unit: a site's comes from a few people.
        scale = trust / self.site.space.calibration.deviation
        return [
            np.ones_like(cosines),
            scale * (cosines - floor),
            scale * (expected - floor),
            same_view,
            scale * (cosines - floor) * same_view,
            scale * commonness,
            np.log(lighter + 0.1),
        ]


def same_camera(tracklets: list[Tracklet]) -> np.ndarray:
    """(N, N): whether each pair is from one camera."""
    cameras = np.unique([t.camera for t in tracklets], return_inverse=True)[1]
    return np.equal.outer(cameras, cameras)


def gaps_between(tracklets: list[Tracklet]) -> Floats:
    """(N, N) seconds between tracklets; minus the time that they share, if they share any."""
    starts, ends = np.array([(t.start, t.end) for t in tracklets]).T
    return np.asarray(np.maximum.outer(starts, starts) - np.minimum.outer(ends, ends))


class PairScorer:
    """Weighs tracklets by one state of what is known about the site."""

    def __init__(self, site: Site, settings: LinkSettings) -> None:
        self.site = site
        self._settings = settings
        self._overlaps = {(o.source, o.target): FloorMap(o) for o in site.overlaps}
        self._transits = {(t.source, t.target): t for t in (*site.transits, *settings.transits)}
        self._neighbours: dict[str, list[tuple[str, float]]] = defaultdict(list)
        for source, target in self._overlaps:
            self._neighbours[source].append((target, 0.0))
        for way in self._transits.values():
            if way.fastest_s > 0:
                self._neighbours[way.source].append((way.target, 1.25 * way.slowest_s))
        self._known: dict[tuple[object, ...], tuple[float, float, float]] = {}
        self._exchanges = Exchanges(site)
        self._walks: dict[tuple[object, ...], Walk] = {}

    def weigh(
        self, groups: list[list[Tracklet]], crowd: Crowd, cohort: Cohort, apart: Bools
    ) -> Evidence:
        """Time and place are not weighed for groups that are `apart`, (G, G), as that is slow."""
        settings = self._settings
        tracklets = [t for group in groups for t in group]
        sizes = list(map(len, groups))
        firsts = np.cumsum([0, *sizes[:-1]])
        owners = np.repeat(np.arange(len(groups)), sizes)
        names, cameras = np.unique([t.camera for t in tracklets], return_inverse=True)
        exchange, reach_s = self._between(names.tolist())
        gaps = gaps_between(tracklets)

        near = np.nonzero(gaps < reach_s[cameras][:, cameras])
        rows, columns = near
        possible = (cameras[rows] != cameras[columns]) | (gaps[near] >= -settings.together_s)
        wanted = (rows < columns) & possible & ~apart[owners[rows], owners[columns]]
        timing, *summed = self._place(tracklets, rows[wanted], columns[wanted])
        cells = owners[rows[wanted]] * len(groups) + owners[columns[wanted]]

        def total(values: np.ndarray) -> Floats:
            sums = np.bincount(cells, values, len(groups) ** 2).reshape(len(groups), -1)
            return np.asarray(sums + sums.T)

        def best(operation: np.ufunc, table: Floats, places: Ints | slice) -> Floats:
            by_row = operation.reduceat(table[places], firsts)
            return operation.reduceat(by_row.T[places], firsts)

        nearest_s = best(np.minimum, gaps, slice(None))
        log_gaps = np.log(np.maximum(nearest_s, 1))
        recent = np.interp(log_gaps, np.log([RECENT_S, FORGOTTEN_S]), (1, 0))
        weights = np.minimum([t.weight for t in tracklets], settings.full_weight)
        highest = [
            crowd(nearest_s),
            recent if settings.learn_topology else np.full_like(recent, 0.5),
            best(np.maximum, exchange, cameras),
            total(timing == transits.USUAL) > 0,
        ]
        return Evidence(
            site=self.site,
            groups=groups,
            weights=np.add.reduceat(weights, firsts),
            starts=np.minimum.reduceat([t.start for t in tracklets], firsts),
            animate=np.logical_or.reduceat([not t.inanimate for t in tracklets], firsts),
            looks=self._looks(tracklets, weights, firsts, cameras, cohort),
            highest=np.array(highest),
            summed=np.array(list(map(total, summed))),
            impossible=total(timing == transits.IMPOSSIBLE) > 0,
        )

    def _looks(
        self,
        tracklets: list[Tracklet],
        weights: Floats,
        firsts: Ints,
        cameras: Ints,
        cohort: Cohort,
    ) -> Floats:
        vectors = self.site.vectors(tracklets)
        sums = np.add.reduceat(vectors * weights[:, None].astype(np.float32), firsts)

        same_mean = self.site.current_calibration.same_mean
        rise = self._settings.same_camera_rise * (1 - same_mean)
        signals = weights * reliability(np.array([t.weight for t in tracklets]), self._settings)
        by_camera = np.add.reduceat(signals[:, None] * np.eye(cameras.max() + 1)[cameras], firsts)
        everywhere = by_camera.sum(axis=1)
        same_view = by_camera @ by_camera.T
        expected = same_mean * np.outer(everywhere, everywhere) + rise * same_view
        # A tracklet's cosine with itself is 1.
        expected += np.diag(np.add.reduceat(weights**2 - (same_mean + rise) * signals**2, firsts))

        common = np.add.reduceat(weights * cohort.commonness(vectors), firsts)
        common = np.outer(common, np.add.reduceat(weights, firsts))
        return np.array([sums @ sums.T, expected, same_view, (common + common.T) / 2])

    def _place(self, tracklets: list[Tracklet], rows: Ints, columns: Ints) -> Floats:
        """(3, pairs): what `_pair` says of these pairs."""
        if len(self._known) > MAX_REMEMBERED_PAIRS:
            self._known.clear()
        if len(self._walks) > REMEMBERED_WALKS:
            self._walks.clear()
        keys = [t.key for t in tracklets]
        ends = [t.end for t in tracklets]
        timed = [t.end - t.start >= STRIDE_S for t in tracklets]
        values: list[float] = []
        for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
            # A pair's evidence stands until the one that ends first is seen again, or until the
            # speeds of both are known.
            pair = keys[row], keys[column], min(ends[row], ends[column]), timed[row], timed[column]
            if (known := self._known.get(pair)) is None:
                known = self._known[pair] = self._pair(tracklets[row], tracklets[column])
            values += known
        return np.reshape(values, (-1, 3)).T

    def _between(self, cameras: list[str]) -> Floats:
        """(2, C, C): the "exchange" term, and the gap from which time and place say nothing."""
        places = {camera: place for place, camera in enumerate(cameras)}
        reaches_s = np.full((len(cameras),) * 2, -np.inf)
        for camera, place in places.items():
            for other, reach_s in self._neighbours.get(camera, ()):
                if other in places:
                    reaches_s[place, places[other]] = max(reaches_s[place, places[other]], reach_s)
        np.fill_diagonal(reaches_s, CONTINUITY_S)
        return np.array([self._exchanges.log_rates(cameras), np.maximum(reaches_s, reaches_s.T)])

    def _pair(self, earlier: Tracklet, later: Tracklet) -> tuple[float, float, float]:
        """The timing of the move, the continuity in one camera, and the agreement of two."""
        if later.start < earlier.start:
            earlier, later = later, earlier
        cameras = earlier.camera, later.camera
        gap_s = later.start - earlier.end
        has_paths = earlier.path_f32 and later.path_f32
        if earlier.camera == later.camera:
            return 0.0, continuity(earlier, later, self._settings) if has_paths else 0.0, 0.0
        if has_paths and gap_s < 0 and cameras in self._overlaps:
            walks = self._walk(earlier, later), self._walk(later, earlier)
            in_step = agreement(*walks, self._settings)
        else:
            in_step = 0.0
        # A way that has been learned in one direction is no shorter in the other.
        transit = self._transits.get(cameras) or self._transits.get(cameras[::-1])
        return transits.timing(gap_s, transit) if transit else 0.0, 0.0, in_step

    def _walk(self, tracklet: Tracklet, other: Tracklet) -> Walk:
        key = tracklet.camera, tracklet.run, tracklet.track, tracklet.sequence, other.camera
        if key not in self._walks:
            cameras = tracklet.camera, other.camera
            error_back = self._overlaps[cameras[::-1]].error
            self._walks[key] = self._overlaps[cameras].walk(tracklet, error_back)
        return self._walks[key]
