"""Where two views overlap: learning how the floor maps between them, and evidence from that."""

import math
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from streamreid.core.arrays import Bools, Floats, Ints
from streamreid.gallery.records import Tracklet
from streamreid.gallery.settings import LinkSettings
from streamreid.gallery.site import Overlap
from streamreid.linking.continuity import EDGE

# Paths are sampled on one clock; of a long one, only its end. The tick divides a second, so that
# a recording gives the same result whichever second it starts on.
TICK_S, MAX_TICKS = 0.5, 600
MAX_POINTS_PER_LINK = 40
MIN_POINTS, MIN_PEOPLE, MIN_POINTS_EACH, MIN_AGREEING = 40, 3, 5, 0.6
INLIER_MISS, MIN_ERROR = 0.2, 0.05  # in heights of the person
CELL = 0.06  # in heights of the picture
REMEMBERED_WALKS = 512
CONVINCING_S = 6.0  # walking together for longer than this proves no more


@dataclass(frozen=True, slots=True)
class Footprints:
    """A tracklet's place at each tick of the clock."""

    first_tick: int
    feet: Floats  # (N, 2)
    heights: Floats  # (N,)
    whole: Bools  # (N,): the box is clear of the picture's edges, so the feet are real

    @staticmethod
    def of(tracklet: Tracklet) -> "Footprints":
        return _footprints(tracklet.path_f32, tracklet.start, tracklet.end, tracklet.aspect)

    def during(self, other: "Footprints") -> slice:
        """The rows of the ticks that both have."""
        offset = other.first_tick - self.first_tick
        return slice(max(offset, 0), max(offset + len(other.feet), 0))


@lru_cache(REMEMBERED_WALKS)
def _footprints(path_f32: bytes, start: float, end: float, aspect: float) -> Footprints:
    last = math.floor(end / TICK_S)
    first = max(min(math.ceil(start / TICK_S), last), last - MAX_TICKS)
    times = np.arange(first, last + 1) * TICK_S - start
    known, *columns = np.frombuffer(path_f32, "<f4").reshape(-1, 5).T
    left, top, right, bottom = (np.interp(times, known, column) for column in columns)
    whole = (bottom < 1 - EDGE) & (left > EDGE) & (right < aspect - EDGE)
    feet = np.array([(left + right) / 2, bottom]).T
    return Footprints(first, feet, np.maximum(bottom - top, 1e-3), whole)


# At each tick: the feet; where they should be in the other camera, or NaN; and one over the miss
# to expect of the other's feet when carried here. Lists, as most pairs share only a few ticks.
Walk = tuple[int, list[tuple[complex, complex, float]]]


class FloorMap:
    """An overlap, ready to use."""

    def __init__(self, overlap: Overlap) -> None:
        self.error = overlap.error
        self._homography = np.reshape(overlap.homography, (3, 3))
        cells = np.array(overlap.support)
        known = np.zeros(cells.max(axis=0) + 4, np.uint8)
        known[tuple(cells.T)] = 1
        self._known = cv2.dilate(known, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))) > 0

    def walk(self, tracklet: Tracklet, error_back: float) -> Walk:
        """Feet are not carried from outside where the mapping was learned."""
        prints = Footprints.of(tracklet)
        cells = np.minimum(_cells(prints.feet), np.array(self._known.shape) - 1)
        usable = prints.whole & self._known[cells[:, 0], cells[:, 1]]
        carried = np.where(usable, _carry(self._homography, prints.feet) @ (1, 1j), np.nan)
        columns = prints.feet @ (1, 1j), carried, 1 / (prints.heights * error_back)
        return prints.first_tick, list(zip(*(column.tolist() for column in columns), strict=True))


def agreement(first: Walk, second: Walk, settings: LinkSettings) -> float:
    """How well two walks agree, from the worse of the misses both ways at each tick."""
    lead, reach = second[0] - first[0], settings.position_reach
    ticks, closeness = 0, 0.0
    for one, other in zip(first[1][max(lead, 0) :], second[1][max(-lead, 0) :], strict=False):
        there, back = abs(one[1] - other[0]) * other[2], abs(other[1] - one[0]) * one[2]
        worst = back if back > there or math.isnan(there) else there
        if not math.isnan(worst):
            ticks += 1
            closeness += max(1 - (worst / reach) ** 2, -settings.out_of_step)
    if not ticks:
        return 0.0
    return float(closeness / ticks * min(ticks * TICK_S, CONVINCING_S) ** 0.7)


def fit_overlaps(links: list[tuple[Tracklet, Tracklet]]) -> tuple[Overlap, ...]:
    """Map the floor both ways between two cameras, from people that both saw at once.

    Gives nothing unless one mapping explains most of several people's walks.
    """
    prints = {t.key: Footprints.of(t) for t in {t.key: t for link in links for t in link}.values()}
    blocks = []
    for first, second in links:
        one, other = prints[first.key], prints[second.key]
        here, there = one.during(other), other.during(one)
        points = np.c_[one.feet[here], one.heights[here], other.feet[there], other.heights[there]]
        points = points[one.whole[here] & other.whole[there]]
        blocks.append(points[:: len(points) // MAX_POINTS_PER_LINK + 1])
    people = np.repeat([first.person or 0 for first, _ in links], [len(block) for block in blocks])
    if len(people) < MIN_POINTS:
        return ()
    cameras, points_by_camera = [t.camera for t in links[0]], np.hsplit(np.concatenate(blocks), 2)
    forth = _fit(cameras, points_by_camera, people)
    back = forth and _fit(cameras[::-1], points_by_camera[::-1], people)
    return (forth, back) if forth and back else ()


def _fit(cameras: list[str], points: list[Floats], people: Ints) -> Overlap | None:
    """`points` are the source's and the target's (N, 3): feet, then height."""
    source, target, heights = points[0][:, :2].copy(), points[1][:, :2].copy(), points[1][:, 2]
    tolerance = INLIER_MISS / 2 * float(np.median(heights))
    homography, _ = cv2.findHomography(source, target, cv2.RANSAC, tolerance, maxIters=200)
    if homography is None:
        return None
    missed = np.hypot(*(_carry(homography, source) - target).T) / heights
    agreeing = missed < INLIER_MISS
    walkers = np.unique(people[agreeing], return_counts=True)[1]
    if agreeing.mean() < MIN_AGREEING or (walkers >= MIN_POINTS_EACH).sum() < MIN_PEOPLE:
        return None
    support = tuple(sorted(set(map(tuple, _cells(source[agreeing]).tolist()))))
    error = max(float(np.median(missed[agreeing])), MIN_ERROR)
    return Overlap(cameras[0], cameras[1], tuple(homography.ravel().tolist()), support, error)


def _carry(homography: np.ndarray, feet: Floats) -> Floats:
    projected = feet @ homography[:, :2].T + homography[:, 2]
    carried = projected[:, :2] / np.where(projected[:, 2:] == 0, 1e-9, projected[:, 2:])
    carried[:, 1] = np.minimum(carried[:, 1], 1)  # a box stops at the picture's lower edge
    return np.asarray(carried)


def _cells(feet: Floats) -> Ints:
    return np.asarray(np.maximum(feet / CELL, 0).astype(int))
