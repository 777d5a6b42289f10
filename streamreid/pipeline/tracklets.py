"""From one camera's tracker steps to updates for the gallery."""

from dataclasses import dataclass, field

import numpy as np

from streamreid.appearance.crops import fit
from streamreid.appearance.descriptors import Pooling, pool
from streamreid.arrays import Floats
from streamreid.gallery.records import Tracklet, Update, pack
from streamreid.observations import Look, Observation, TrackerStep
from streamreid.video.pictures import to_jpeg

MAX_LOOKS, MAX_PATH_POINTS = 48, 64
PATH_STEP_S = 0.35
FRESH_VIEW_S = 1.0  # looks closer together than this mostly repeat each other
THUMBNAIL_HW = (128, 64)


@dataclass(slots=True)
class _Draft:
    """A tracklet so far. Its size is bounded, however long the person stays."""

    path: list[tuple[float, ...]] = field(default_factory=list)  # time, then xyxy in pixels
    looks: list[tuple[float, Look]] = field(default_factory=list)
    sequence: int = 0
    shown: Look | None = None  # the look whose thumbnail the gallery has
    changed: bool = True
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
        if len(self.looks) > MAX_LOOKS:  # drop a poor look that another follows closely
            times, quality = np.array([(time, look.quality) for time, look in self.looks]).T
            del self.looks[int((quality[:-1] * np.sqrt(np.diff(times))).argmin())]

    def cut(self, since: float) -> "_Draft":
        tail = _Draft(
            [p for p in self.path if p[0] >= since], [x for x in self.looks if x[0] >= since]
        )
        self.path = [p for p in self.path if p[0] < since]
        self.looks = [x for x in self.looks if x[0] < since]
        return tail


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
    def __init__(self, camera: str, run: str, space: str, pooling: Pooling) -> None:
        self.camera, self.run = camera, run
        self._space, self._pooling = space, pooling
        self._drafts: dict[int, _Draft] = {}

    def add(self, step: TrackerStep) -> None:
        for seen in step.seen:
            self._drafts.setdefault(seen.track, _Draft()).add(seen)
        for split in step.splits:
            self._drafts[split.new] = self._drafts[split.old].cut(split.since)
        for track in step.ended:
            self._drafts[track].closed = self._drafts[track].changed = True

    def flush(self, size_hw: tuple[int, ...]) -> list[Update]:
        """An update for each tracklet that has changed since the last call."""
        ready = {track: d for track, d in self._drafts.items() if d.changed and d.looks and d.path}
        self._drafts = {track: draft for track, draft in self._drafts.items() if not draft.closed}
        return [self._update(track, draft, size_hw) for track, draft in ready.items()]

    def _update(self, track: int, draft: _Draft, size_hw: tuple[int, ...]) -> Update:
        draft.changed, draft.sequence = False, draft.sequence + 1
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
            start=start,
            end=end,
            closed=draft.closed,
            space=self._space,
            weight=float(quality.sum() * min(1, (1 + (end - start) / FRESH_VIEW_S) / len(looks))),
            descriptor_f16=pack(
                pool(np.array([look.descriptor for look in looks]), self._pooling, weights)
            ),
            attributes_f16=pack(
                weights @ np.array([look.attributes for look in looks]) / weights.sum()
            ),
            path_f32=pack(path, "<f4"),
            aspect=size_hw[1] / size_hw[0],
        )
        best = looks[int(quality.argmax())]
        thumbnail = None if best is draft.shown else to_jpeg(fit(best.crop_rgb, THUMBNAIL_HW), 80)
        draft.shown = best
        return Update(tracklet, thumbnail)
