"""From one camera's tracker steps to updates for the gallery."""

from collections import deque
from dataclasses import dataclass, field, replace

import numpy as np

from streamreid.appearance.descriptors import Pooling, join, pool
from streamreid.appearance.encoder import Encoder
from streamreid.core.arrays import Floats
from streamreid.core.observations import CropFeatures, Observation, TrackerStep
from streamreid.core.scaling import fit
from streamreid.gallery.entries import Update
from streamreid.gallery.records import Tracklet, pack
from streamreid.harvest.selection import select
from streamreid.tracking.stillness import Stillness
from streamreid.video.pictures import to_jpeg

MAX_LOOKS = 48
MAX_IDENTITIES = 16
# Of an open tracklet's best crops, at a change of model. They are few, as the cameras wait.
CARRIED_LOOKS = 6
CARRIED_IDENTITIES = 2
MAX_PATH_POINTS = 64
PATH_STEP_S = 0.35
FRESH_VIEW_S = 1.0  # looks closer together than this mostly repeat each other
NEW_S = 3.0  # for this long, each look at a tracklet is urgent
THUMBNAIL_HW = (128, 64)

TimedLooks = list[tuple[float, CropFeatures]]


@dataclass(slots=True)
class _Draft:
    """A tracklet so far. Its size is bounded, however long the person stays."""

    path: list[tuple[float, ...]] = field(default_factory=list)  # time, then xyxy in pixels
    looks: TimedLooks = field(default_factory=list)
    identified: TimedLooks = field(default_factory=list)  # the looks that have an identity
    sequence: int = 0
    shown: CropFeatures | None = None  # the look whose thumbnail the gallery has
    changed: bool = True
    urgent: bool = False
    closed: bool = False

    def add(self, seen: Observation) -> None:
        self.changed = True
        if len(self.path) > 1 and self.path[-1][0] - self.path[-2][0] < PATH_STEP_S:
            self.path.pop()
        self.path.append((seen.time, *seen.box_xyxy.tolist()))
        if len(self.path) > MAX_PATH_POINTS + 16:
            self.path = _simplify(self.path)
        if seen.look:
            self.looks.append((seen.time, seen.look))
            self.urgent = seen.time - self.path[0][0] < NEW_S
        if seen.look and seen.look.identity is not None:
            self.urgent |= all(seen.look.quality > look.quality for _, look in self.identified)
            self.identified.append((seen.time, seen.look))
        if len(self.looks) > MAX_LOOKS:
            del self.looks[_least_useful(self.looks)]
        if len(self.identified) > MAX_IDENTITIES:  # the first stays, for the head of a split
            del self.identified[1 + _least_useful(self.identified[1:])]

    def cut(self, since: float) -> "_Draft":
        tail = _Draft(
            [p for p in self.path if p[0] >= since],
            [x for x in self.looks if x[0] >= since],
            [x for x in self.identified if x[0] >= since],
        )
        self.path = [p for p in self.path if p[0] < since]
        self.looks = [x for x in self.looks if x[0] < since]
        self.identified = [x for x in self.identified if x[0] < since]
        return tail


def _first_and_best(looks: TimedLooks, count: int) -> TimedLooks:
    """In time order. The first stays, for the head of a split."""
    best = np.argsort([-look.quality for _, look in looks])[:count].tolist()
    return [looks[place] for place in sorted({0, *best})]


def _least_useful(looks: TimedLooks) -> int:
    """The place of a poor look that another follows closely."""
    times, quality = np.array([(time, look.quality) for time, look in looks]).T
    return int((quality[:-1] * np.sqrt(np.diff(times))).argmin())


def _simplify(path: list[tuple[float, ...]]) -> list[tuple[float, ...]]:
    """Drop the points that a straight line between their neighbours replaces best."""
    points = np.array(path)
    before, middle, after = points[:-2], points[1:-1], points[2:]
    share = (middle[:, :1] - before[:, :1]) / np.maximum(after[:, :1] - before[:, :1], 1e-6)
    misses = np.abs(before + share * (after - before) - middle).sum(axis=1)
    # Only every other point may go, so that the neighbours it was judged by both stay.
    dropped = set((2 * np.argsort(misses[::2])[: len(path) - MAX_PATH_POINTS] + 1).tolist())
    return [point for index, point in enumerate(path) if index not in dropped]


class TrackletBuilder:
    def __init__(
        self, camera: str, run: str, space: str, pooling: Pooling, harvests: bool = False
    ) -> None:
        self.camera, self.run = camera, run
        self.clock = 0.0, 0  # seconds from the frames' time to the gallery's, and its steps so far
        self._space, self._pooling, self._harvests = space, pooling, harvests
        self._stillness = Stillness()
        self._damaged: deque[float] = deque(maxlen=64)
        self._drafts: dict[int, _Draft] = {}
        self._needs_identity = False  # whether the space has an identity network

    def add(self, step: TrackerStep, damaged_at: float | None = None) -> None:
        if damaged_at is not None:
            self._damaged.append(damaged_at)
        self._stillness.add(step, self._damaged)
        for seen in step.seen:
            if seen.look and seen.time in self._damaged:
                seen = replace(seen, look=replace(seen.look, damaged=True))
            if seen.look and seen.look.identity is not None:
                self._needs_identity = True
            self._drafts.setdefault(seen.track, _Draft()).add(seen)
        for split in step.splits:
            self._drafts[split.new] = self._drafts[split.old].cut(split.since)
        for track in step.ended:
            self._drafts[track].closed = self._drafts[track].changed = True

    def close(self) -> None:
        """End every tracklet."""
        self.add(TrackerStep([], [], list(self._drafts)))

    def change_space(self, space: str, encoder: Encoder) -> None:
        """Describe the best looks so far again, from their crops."""
        self._space = space
        self._pooling = encoder.pooling
        self._needs_identity = encoder.identity is not None
        for draft in filter(lambda draft: draft.looks, self._drafts.values()):
            draft.looks = _first_and_best(draft.looks, CARRIED_LOOKS)
            described = zip(
                *encoder.describe([look.crop_rgb for _, look in draft.looks]), strict=True
            )
            draft.looks = [
                (time, replace(look, descriptor=descriptor, attributes=logits))
                for (time, look), (descriptor, logits) in zip(draft.looks, described, strict=True)
            ]
            draft.identified = []
            if encoder.identity:
                draft.identified = [
                    (time, replace(look, identity=encoder.identity.identify(look.crop_rgb, False)))
                    for time, look in _first_and_best(draft.looks, CARRIED_IDENTITIES)
                ]
            draft.changed = True

    def flush(self, size_hw: tuple[int, ...], new_only: bool = False) -> list[Update]:
        """An update for each tracklet that has changed since its last."""
        due = {t: d for t, d in self._drafts.items() if (d.urgent if new_only else d.changed)}
        for track in [track for track, draft in due.items() if draft.closed]:
            del self._drafts[track]
        ready = {track: draft for track, draft in due.items() if self._is_ready(draft)}
        return [self._update(track, draft, size_hw) for track, draft in ready.items()]

    def _is_ready(self, draft: _Draft) -> bool:
        return bool(draft.looks and draft.path and (draft.identified or not self._needs_identity))

    def _descriptor(self, draft: _Draft, weights: Floats) -> Floats:
        descriptors = np.array([look.descriptor for _, look in draft.looks])
        pooled = pool(descriptors, self._pooling, weights)
        if not draft.identified:
            return pooled
        identities = np.array([look.identity for _, look in draft.identified])
        quality = np.array([look.quality for _, look in draft.identified], np.float32)
        return join(pool(identities, self._pooling, quality**2), pooled)

    def _update(self, track: int, draft: _Draft, size_hw: tuple[int, ...]) -> Update:
        draft.changed, draft.urgent, draft.sequence = False, False, draft.sequence + 1
        looks = [look for _, look in draft.looks]
        quality: Floats = np.array([look.quality for look in looks], np.float32)
        weights = quality**2  # a few good crops outvote many poor ones
        start, end = draft.path[0][0], draft.path[-1][0]
        path = (np.array(draft.path) - (start, 0, 0, 0, 0)) / (1, *[size_hw[0]] * 4)
        tracklet = Tracklet(
            camera=self.camera,
            run=self.run,
            track=track,
            sequence=draft.sequence,
            start=start + self.clock[0],
            end=end + self.clock[0],
            clock=self.clock[1],
            closed=draft.closed,
            space=self._space,
            weight=float(quality.sum() * min(1, (1 + (end - start) / FRESH_VIEW_S) / len(looks))),
            descriptor_f16=pack(self._descriptor(draft, weights)),
            attributes_f16=pack(
                weights @ np.array([look.attributes for look in looks]) / weights.sum()
            ),
            path_f32=pack(path, "<f4"),
            aspect=size_hw[1] / size_hw[0],
            inanimate=self._stillness.is_inanimate(track),
        )
        best = looks[int(quality.argmax())]
        thumbnail = None if best is draft.shown else to_jpeg(fit(best.crop_rgb, THUMBNAIL_HW), 80)
        draft.shown = best
        harvested = self._harvests and draft.closed and not tracklet.inanimate
        kept = select(looks, path) if harvested else []
        crops = tuple(to_jpeg(fit(look.crop_rgb, THUMBNAIL_HW), 90) for look in kept)
        return Update(tracklet, thumbnail, crops)
