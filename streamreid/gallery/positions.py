"""Evidence from where people are: across a gap in one camera, and between overlapping views."""

import math

import cv2
import numpy as np

from streamreid.arrays import Floats
from streamreid.gallery.records import Tracklet
from streamreid.gallery.settings import LinkSettings
from streamreid.gallery.site import Overlap

CONTINUITY_S = 8.0  # after this, a person could be anywhere in the picture
STEP_S, MAX_SAMPLES = 0.4, 40
EDGE = 0.015
MIN_POINTS, MIN_PEOPLE, MIN_AGREEING = 40, 3, 0.6
INLIER_MISS, MIN_ERROR = 0.2, 0.05
SUPPORT_CELL, SUPPORT_REACH = 0.06, 0.12  # in heights of the picture


def continuity(earlier: Tracklet, later: Tracklet, settings: LinkSettings) -> float:
    """Log likelihood ratio that someone who vanished in a camera is who then appeared in it."""
    gap_s = max(later.start - earlier.end, 0.0)
    (_, left, top, right, bottom) = earlier.path[-1].tolist()
    (_, new_left, new_top, new_right, new_bottom) = later.path[0].tolist()
    height = max(bottom - top, new_bottom - new_top, 1e-3)
    sideways = (new_left + new_right - left - right) / 2 / height
    # An occlusion cuts one end of a box, so the end that moved less tells the truth.
    upward = min(abs(new_top - top), abs(new_bottom - bottom)) / height
    spread = 0.15 + settings.walk_spread * gap_s
    room = max(later.aspect / height, 1.0)
    near = math.exp(-((sideways / spread) ** 2) / 2 - (3 * upward / spread) ** 2 / 2)
    inside = min(left, new_left) > EDGE and max(right, new_right) < later.aspect - EDGE
    ratio = 0.03 + near * max(room / (2.5 * spread), 1.0) * math.exp(settings.hidden_bonus * inside)
    return settings.continuity_gain * math.log(ratio) * (1 - gap_s / CONTINUITY_S)


def simultaneous_boxes(first: Tracklet, second: Tracklet) -> tuple[Floats, Floats]:
    """Both tracklets' (N, 4) boxes at the same moments."""
    start, end = max(first.start, second.start), min(first.end, second.end)
    count = min(int((end - start) / STEP_S) + 1, MAX_SAMPLES)
    times = start + (np.arange(count) + 0.5) * (end - start) / count
    return _boxes_at(first, times), _boxes_at(second, times)


def _boxes_at(tracklet: Tracklet, times: Floats) -> Floats:
    known, *columns = tracklet.path.T
    return np.array([np.interp(times - tracklet.start, known, column) for column in columns]).T


def agreement(
    first: Tracklet, second: Tracklet, there: Overlap, back: Overlap, settings: LinkSettings
) -> float:
    """Log likelihood ratio that tracklets seen at once in two overlapping views are one person."""
    boxes, others = simultaneous_boxes(first, second)
    misses = np.fmax(
        _miss(there, boxes, others, first.aspect), _miss(back, others, boxes, second.aspect)
    )
    misses = misses[~np.isnan(misses)]
    if not len(misses):
        return 0.0
    scores = np.maximum(1 - (misses / settings.position_reach) ** 2, -1.5)
    return settings.position_gain * float(scores.mean()) * min(len(misses) * STEP_S, 6) ** 0.7


def _miss(overlap: Overlap, source: Floats, target: Floats, aspect: float) -> Floats:
    """How far mapped feet land from the target's, in usual errors; NaN where it cannot be said."""
    feet = _feet(source)
    nearest = ((feet[:, None] - np.array(overlap.support)) ** 2).sum(axis=2).min(axis=1)
    usable = _stands_inside(source, aspect) & (nearest < SUPPORT_REACH**2)
    misses = _distances(np.reshape(overlap.homography, (3, 3)), feet, target)
    return np.where(usable, misses / overlap.error, np.nan)


def _distances(homography: Floats, feet: Floats, target: Floats) -> Floats:
    mapped = cv2.perspectiveTransform(feet[None], homography)[0]
    mapped[:, 1] = np.minimum(mapped[:, 1], 1)  # a box stops at the picture's lower edge
    return np.hypot(*(mapped - _feet(target)).T) / np.maximum(target[:, 3] - target[:, 1], 1e-3)


def _feet(boxes: Floats) -> Floats:
    return np.stack([(boxes[:, 0] + boxes[:, 2]) / 2, boxes[:, 3]], axis=1)


def _stands_inside(boxes: Floats, aspect: float) -> np.ndarray:
    return np.asarray(
        (boxes[:, 3] < 1 - EDGE) & (boxes[:, 0] > EDGE) & (boxes[:, 2] < aspect - EDGE)
    )


def fit_overlaps(links: list[tuple[Tracklet, Tracklet]]) -> tuple[Overlap, ...]:
    """Map the floor both ways between two cameras, from people that both saw at once.

    Gives nothing unless one mapping explains most of several people's walks.
    """
    first, second = links[0]
    pairs = [np.hstack(simultaneous_boxes(*link)) for link in links]
    people = np.repeat([link[0].person or 0 for link in links], [len(pair) for pair in pairs])
    boxes, others = np.hsplit(np.concatenate(pairs), 2)
    whole = _stands_inside(boxes, first.aspect) & _stands_inside(others, second.aspect)
    if whole.sum() < MIN_POINTS:
        return ()
    boxes, others, people = boxes[whole], others[whole], people[whole]
    there = _fit(first.camera, second.camera, boxes, others, people)
    back = there and _fit(second.camera, first.camera, others, boxes, people)
    return (there, back) if there and back else ()


def _fit(
    source: str, target: str, boxes: Floats, others: Floats, people: np.ndarray
) -> Overlap | None:
    feet = _feet(boxes)
    tolerance = INLIER_MISS / 2 * float(np.median(others[:, 3] - others[:, 1]))
    homography, _ = cv2.findHomography(feet, _feet(others), cv2.RANSAC, tolerance, maxIters=200)
    if homography is None:
        return None
    misses = _distances(homography, feet, others)
    agreeing = misses < INLIER_MISS
    walkers = np.unique(people[agreeing], return_counts=True)[1]
    if agreeing.mean() < MIN_AGREEING or (walkers >= 5).sum() < MIN_PEOPLE:
        return None
    support = np.unique(np.round(feet[agreeing] / SUPPORT_CELL), axis=0) * SUPPORT_CELL
    error = max(float(np.median(misses[agreeing])), MIN_ERROR)
    return Overlap(
        source,
        target,
        tuple(homography.ravel().tolist()),
        tuple(map(tuple, support.tolist())),
        error,
    )
