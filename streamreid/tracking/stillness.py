"""Telling posters and mannequins from people: whether anything in a track has ever moved.

A track comes to life when its box travels, or when several looks in a row differ from its first
after they are aligned and their lighting is evened out. What other people's boxes cover is left
out. Passers-by break a poster's track again and again, so the camera remembers where it hangs.
"""

from collections import deque
from collections.abc import Container
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from streamreid.core.arrays import Floats, Image, intersection, iou
from streamreid.core.observations import Observation, TrackerStep, TrackSplit

# How far a box must travel, in its own heights. A passer-by drags a box along a little.
TRAVEL = 0.06
JOSTLED_TRAVEL = 0.12
SETTLED_TRAVEL = 0.35
GROWTH = 1.15

PATTERN_WH = (32, 64)
MARGIN_PX = 5  # of a pattern; the detector's jitter moves this much in and out of the crop
MIN_VISIBLE = 0.5
MIN_QUALITY_SHARE = 0.7  # a look much poorer than the first is hidden by something without a track
PATCH_WH = (5, 5)  # about a head

# The `difference` that noise, compression and lighting reach. It is larger for a small figure.
NOISE = 0.18
NOISE_PX = 14.0
CLEAR_CHANGE = 1.5  # times the noise

# Once a figure has held still for so long, so many looks in a row must differ, for so long.
SETTLING_S = 0.5
CHANGED_LOOKS = 3
CHANGED_S = 3.5
JOSTLED_CHANGED_S = 15.0  # people spill out of their boxes, and cast shadows

# After so long without motion a change that then holds is taken for the light's.
FIXTURE_S = 20.0

SAME_PLACE_IOU = 0.5
MAX_FIGURES = 64
MAX_RECENT = 32
MAX_ENDED = 1024  # far more than end between two of a worker's updates


@dataclass(frozen=True, slots=True)
class Pattern:
    """A crop's edges and texture, without its lighting."""

    detail: Floats  # (64, 32)
    visible: Image  # (64, 32), 0 where someone else's box is
    quality: float  # the look's, but for those boxes


def pattern_of(crop_rgb: Image, quality: float, covers_xyxy: Floats) -> Pattern:
    """`covers_xyxy` is (N, 4): other people's boxes, in shares of the crop's width and height."""
    grey = cv2.cvtColor(crop_rgb, cv2.COLOR_RGB2GRAY)
    small = cv2.resize(grey, PATTERN_WH, interpolation=cv2.INTER_AREA).astype(np.float32)
    detail = cv2.GaussianBlur(small, (0, 0), 1.2) - cv2.GaussianBlur(small, (0, 0), 4)
    visible = np.ones(small.shape, np.uint8)
    padded = covers_xyxy * np.tile(PATTERN_WH, 2) + np.repeat((-MARGIN_PX, MARGIN_PX), 2)
    for left, top, right, bottom in padded.clip(0).astype(int).tolist():
        visible[top:bottom, left:right] = 0
    return Pattern(detail, visible, min(1.0, quality / max(float(visible.mean()), 0.1) ** 2))


def difference(one: Pattern, other: Pattern) -> float | None:
    """How far the most changed patch differs, in units of the pattern's own contrast.

    None if too little is visible in both.
    """
    inner = np.s_[MARGIN_PX:-MARGIN_PX, MARGIN_PX:-MARGIN_PX]
    visible = cv2.bitwise_and(one.visible, other.visible)
    shown = visible[inner] > 0
    if shown.mean() < MIN_VISIBLE:
        return None
    start = np.array([[1, 0, MARGIN_PX], [0, 1, MARGIN_PX]], np.float32)
    until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 1e-3)
    try:
        _, warp = cv2.findTransformECC(
            one.detail[inner], other.detail, start, cv2.MOTION_AFFINE, until, visible, 1
        )
    except cv2.error:  # how OpenCV says that the two cannot be aligned
        return 1.0
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    aligned = cv2.warpAffine(
        other.detail, warp, shown.shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE
    )
    residual = np.zeros(shown.shape, np.float32)
    residual[shown] = _standardised(one.detail[inner][shown]) - _standardised(aligned[shown])
    return float(np.sqrt(cv2.blur(residual**2, PATCH_WH).max() / 2))


def _standardised(values: np.ndarray) -> np.ndarray:
    return np.asarray((values - values.mean()) / max(float(values.std()), 1e-3))


@dataclass(slots=True, eq=False)
class _Figure:
    """Something that has not moved yet. It outlasts its track once it has held still."""

    box_xyxy: Floats
    since: float
    pattern: Pattern | None = None
    still_s: float = 0.0  # from `since` to the last look that matched the pattern


@dataclass(slots=True)
class _Track:
    figure: _Figure
    first_xyxy: Floats
    jostled_at: float = -np.inf  # when another box last touched it
    moved_at: float | None = None
    changed_at: list[float] = field(default_factory=list)  # the latest looks, which all differ
    latest: Pattern | None = None
    recent: deque[tuple[Observation, list[Observation]]] = field(
        default_factory=lambda: deque(maxlen=MAX_RECENT)
    )


class Stillness:
    """Knows which of one camera's tracks have never moved. One that has moved costs nothing."""

    def __init__(self) -> None:
        self._tracks: dict[int, _Track] = {}
        self._ended_inanimate: deque[int] = deque(maxlen=MAX_ENDED)
        self._figures: deque[_Figure] = deque(maxlen=MAX_FIGURES)  # the latest to hold still last

    def add(self, step: TrackerStep, damaged: Container[float] = ()) -> None:
        """Take in what one frame changed. `damaged` holds the times of badly decoded frames."""
        everyone = [replace(o, look=None) if o.time in damaged else o for o in step.seen]
        for seen in everyone:
            self._observe(seen, everyone)
        for split in step.splits:
            self._split(split)
        for track in step.ended:
            if self.is_inanimate(track):
                self._ended_inanimate.append(track)
            self._tracks.pop(track, None)

    def is_inanimate(self, track: int) -> bool:
        """Whether nothing in the track has moved so far."""
        if track in self._tracks:
            return self._tracks[track].moved_at is None
        return track in self._ended_inanimate

    def _observe(self, seen: Observation, everyone: list[Observation]) -> None:
        track = self._tracks.get(seen.track)
        if track is None:
            track = self._tracks[seen.track] = self._start(seen)
        track.recent.append((seen, everyone))
        if track.moved_at is None:
            covers_xyxy = _covers(seen, everyone)
            if len(covers_xyxy):
                track.jostled_at = seen.time
            if _has_travelled(track, seen) or self._has_changed(track, seen, covers_xyxy):
                track.moved_at = seen.time
                if track.figure in self._figures and track.figure.still_s < FIXTURE_S:
                    self._figures.remove(track.figure)  # it was someone who paused

    def _start(self, seen: Observation) -> _Track:
        figure = _Figure(seen.box_xyxy, seen.time)
        if self._figures:
            overlaps = iou(seen.box_xyxy[None], np.array([f.box_xyxy for f in self._figures]))[0]
            if overlaps.max() >= SAME_PLACE_IOU:
                figure = self._figures[int(overlaps.argmax())]
        return _Track(figure, seen.box_xyxy)

    def _split(self, split: TrackSplit) -> None:
        old = self._tracks[split.old]
        for seen, everyone in list(old.recent):
            if seen.time >= split.since:
                others = [other for other in everyone if other is not seen]
                self._observe(replace(seen, track=split.new), others)
        if old.figure.still_s and old.moved_at is not None and old.moved_at >= split.since:
            old.moved_at = None  # it was a passer-by who carried the track off

    def _has_changed(self, track: _Track, seen: Observation, covers_xyxy: Floats) -> bool:
        if seen.look is None:
            return False
        figure = track.figure
        pattern = pattern_of(seen.look.crop_rgb, seen.look.quality, covers_xyxy)
        if figure.pattern is None or (not figure.still_s and _is_clearer(pattern, figure.pattern)):
            figure.pattern = pattern
            figure.since = seen.time
            return False
        if pattern.quality < MIN_QUALITY_SHARE * figure.pattern.quality:
            return False
        change = difference(figure.pattern, pattern)
        if change is None:
            return False
        noise = NOISE + NOISE_PX / max(seen.box_xyxy[3] - seen.box_xyxy[1], 1)
        if change > noise and figure.still_s >= FIXTURE_S and track.latest:
            steady = difference(track.latest, pattern)
            if steady is not None and steady <= noise:
                figure.pattern = pattern
                change = steady
        track.latest = pattern
        if change <= noise:
            track.changed_at.clear()
            if seen.time - figure.since >= SETTLING_S:
                self._remember(figure, seen, len(covers_xyxy) > 0)
            return False
        track.changed_at.append(seen.time)
        if not figure.still_s and change > CLEAR_CHANGE * noise:
            return True
        jostled = track.jostled_at >= track.changed_at[0]
        lasting = seen.time - track.changed_at[0] >= (JOSTLED_CHANGED_S if jostled else CHANGED_S)
        return len(track.changed_at) >= CHANGED_LOOKS and (lasting or not figure.still_s)

    def _remember(self, figure: _Figure, seen: Observation, covered: bool) -> None:
        figure.still_s = seen.time - figure.since
        if not covered:
            figure.box_xyxy = seen.box_xyxy
        if figure in self._figures:
            self._figures.remove(figure)
        self._figures.append(figure)


def _is_clearer(one: Pattern, other: Pattern) -> bool:
    return bool(
        MIN_QUALITY_SHARE * one.quality * one.visible.mean() > other.quality * other.visible.mean()
    )


def _covers(seen: Observation, everyone: list[Observation]) -> Floats:
    """(N, 4): the boxes that touch this one, in shares of its width and height."""
    others = [o.box_xyxy for o in everyone if o.time == seen.time and o is not seen]
    boxes = np.reshape(others, (-1, 4))
    touching = boxes[intersection(seen.box_xyxy[None], boxes)[0] > 0]
    size = np.maximum(seen.box_xyxy[2:] - seen.box_xyxy[:2], 1)
    return np.asarray((touching - np.tile(seen.box_xyxy[:2], 2)) / np.tile(size, 2))


def _has_travelled(track: _Track, seen: Observation) -> bool:
    """Opposite edges must move together: one edge alone moves when the figure is partly hidden."""
    corners = np.reshape([track.first_xyxy, seen.box_xyxy], (2, 2, 2))
    shifts = corners[1] - corners[0]
    sizes = np.maximum(corners[:, 1] - corners[:, 0], 1)
    together = np.where(shifts[0] * shifts[1] > 0, np.abs(shifts).min(axis=0), 0)
    travel = float(np.hypot(*together) / sizes[:, 1].max())
    if track.figure.still_s:
        return travel > SETTLED_TRAVEL
    if track.jostled_at > -np.inf:
        return travel > JOSTLED_TRAVEL
    growth = sizes[1] / sizes[0]
    return travel > TRAVEL or bool(growth.min() > GROWTH or growth.max() < 1 / GROWTH)
