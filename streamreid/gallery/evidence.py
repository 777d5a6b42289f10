"""All the evidence on whether tracklets show one person, pair by pair."""

from dataclasses import dataclass

import numpy as np

from streamreid.arrays import Floats
from streamreid.gallery import positions, transits
from streamreid.gallery.records import Tracklet
from streamreid.gallery.settings import LinkSettings
from streamreid.gallery.site import Site

MAX_REMEMBERED_PAIRS = 200_000


@dataclass(frozen=True, slots=True)
class Evidence:
    weights: Floats  # (N,)
    cosines: Floats  # (N, N), of centred descriptors
    expected: Floats  # (N, N): the cosine that each pair should have if it is one person
    place: Floats  # (N, N) log likelihood ratios from time and place; -inf where impossible


def reliability(weights: Floats, settings: LinkSettings) -> Floats:
    """The factor by which few or poor crops lower a descriptor's cosine with its own person."""
    return np.sqrt(weights / (weights + settings.half_weight))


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


class Witness:
    """Weighs tracklets by one state of what is known about the site."""

    def __init__(self, site: Site, settings: LinkSettings) -> None:
        self.site, self._settings = site, settings
        self._overlaps = {(o.source, o.target): o for o in site.overlaps}
        self._transits = {(t.source, t.target): t for t in (*site.transits, *settings.transits)}
        self._reach_s = max(
            [positions.CONTINUITY_S, *(1.25 * t.slowest_s for t in self._transits.values())]
        )
        self._known: dict[tuple[object, ...], float] = {}

    def weigh(self, tracklets: list[Tracklet]) -> Evidence:
        weights = np.minimum([t.weight for t in tracklets], self._settings.full_weight)
        vectors = self.site.vectors(tracklets)
        expected = same_person_cosines(
            tracklets, self.site.current_calibration.same_mean, self._settings
        )
        np.fill_diagonal(expected, 1)
        return Evidence(weights, vectors @ vectors.T, expected, self._place(tracklets))

    def likeness(self, cosines: Floats, expected: Floats | float) -> Floats:
        """The log likelihood ratio from appearance. A bad view must not outweigh all else."""
        s = self._settings
        ratio = s.appearance_gain * self.site.current_calibration.log_ratio(
            cosines, s.hope * expected
        )
        return np.asarray(
            np.where(
                ratio < 0,
                s.doubt_limit * np.tanh(ratio / s.doubt_limit),
                np.minimum(ratio, s.appearance_limit),
            )
        )

    def _place(self, tracklets: list[Tracklet]) -> Floats:
        gaps, place = gaps_between(tracklets), np.zeros((len(tracklets),) * 2)
        alongside = same_camera(tracklets)
        shortest = np.minimum.outer(gaps.diagonal() * -1, gaps.diagonal() * -1)
        together = alongside & (-gaps >= np.minimum(self._settings.together_s, shortest))
        place[together] = -np.inf
        near = (gaps < np.where(alongside, positions.CONTINUITY_S, self._reach_s)) & ~together
        if not (self._overlaps or self._transits):
            near &= alongside
        if len(self._known) > MAX_REMEMBERED_PAIRS:
            self._known.clear()
        states = [(t.key, t.sequence) for t in tracklets]
        rows, columns = np.nonzero(np.triu(near, 1))
        values = []
        for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
            pair = states[row], states[column]
            if pair not in self._known:
                self._known[pair] = self._pair(tracklets[row], tracklets[column])
            values.append(self._known[pair])
        place[rows, columns] = place[columns, rows] = values
        np.fill_diagonal(place, 0)
        return place

    def _pair(self, earlier: Tracklet, later: Tracklet) -> float:
        if later.start < earlier.start:
            earlier, later = later, earlier
        cameras, gap_s = (earlier.camera, later.camera), later.start - earlier.end
        has_paths = earlier.path_f32 and later.path_f32
        if earlier.camera == later.camera:
            return positions.continuity(earlier, later, self._settings) if has_paths else 0.0
        transit = self._transits.get(cameras)
        evidence = transits.timing(gap_s, transit) if transit else 0.0
        if has_paths and gap_s < 0 and cameras in self._overlaps:
            there, back = self._overlaps[cameras], self._overlaps[cameras[::-1]]
            evidence += positions.agreement(earlier, later, there, back, self._settings)
        return evidence
