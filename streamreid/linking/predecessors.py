"""Finding the tracklets of an earlier analysis that show the same boxes as a new one."""

from dataclasses import dataclass

import numpy as np

from streamreid.core.arrays import Floats
from streamreid.gallery.analyses import Analysis
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.records import Tracklet, recording_key

MIN_IOU = 0.4
SAMPLES = 100
SLACK_S = 0.25  # analyses look at different frames
ENOUGH_S = 2.0  # or else half of the shorter one


@dataclass(frozen=True, slots=True)
class Predecessor:
    """An earlier tracklet, or the trace of one, and how much of a new one it accounts for."""

    key: str
    overlap_s: float  # seconds, weighed by the boxes' IoU


class EarlierResults:
    """What the gallery holds of a recording, in the seconds of a new analysis from its start."""

    def __init__(self, gallery: Gallery, camera: str, analysis: Analysis, start: float) -> None:
        self.recording = recording = recording_key(camera, analysis.run)
        self.stretch = analysis.stretch_from(gallery.analyses.get(recording))
        self.tracklets = {
            t.key: t
            for t in gallery.tracklets.values()
            if t.camera == camera and recording_key(camera, t.run) == recording
        }
        self.traces = {key: t for key, t in gallery.traces.items() if t.recording == recording}
        self._start = start
        self._old_start = gallery.recordings.get(recording, start)
        paths = {key: t.path_from(self._old_start) for key, t in self.tracklets.items()}
        for key, trace in self.traces.items():
            paths[key] = np.frombuffer(trace.path_f32, "<f4").reshape(-1, 5)
        self.paths = {
            k: path * (self.stretch, 1, 1, 1, 1) for k, path in paths.items() if len(path)
        }
        self._keys = list(self.paths)
        self._spans = np.array([path[[0, -1], 0] for path in self.paths.values()]).reshape(-1, 2)

    @property
    def end_s(self) -> float:
        """How far into the recording they reach."""
        return float(self._spans.max(initial=0))

    def retimed(self, time: float) -> float:
        """A moment of the earlier analysis, on the new one's clock."""
        return self._start + (time - self._old_start) * self.stretch

    def predecessors(self, tracklet: Tracklet) -> list[Predecessor]:
        """The best first. Each moment of the tracklet counts for the one box that is nearest."""
        path = tracklet.path_from(self._start)
        if not len(path):
            return []
        first, last = path[[0, -1], 0]
        starts, ends = self._spans.T
        near = np.flatnonzero((starts - SLACK_S <= last) & (ends + SLACK_S >= first))
        if not len(near):
            return []
        times = np.linspace(first, last, SAMPLES)
        boxes = _boxes_at(path, times)
        ious = np.array([_iou(boxes, _boxes_at(self.paths[self._keys[i]], times)) for i in near])
        ious *= (starts[near, None] - SLACK_S <= times) & (times <= ends[near, None] + SLACK_S)
        won = (ious >= MIN_IOU) & (ious == ious.max(axis=0))
        length_s = max(last - first, SLACK_S)
        needed_s = np.minimum(np.minimum(length_s, (ends - starts)[near]) / 2, ENOUGH_S)
        overlaps_s = (ious * won).mean(axis=1) * length_s
        found = np.flatnonzero(won.mean(axis=1) * length_s > needed_s)
        ranked = sorted(found, key=lambda row: -overlaps_s[row])
        return [Predecessor(self._keys[near[row]], float(overlaps_s[row])) for row in ranked]


def _boxes_at(path: Floats, times: Floats) -> Floats:
    return np.stack([np.interp(times, path[:, 0], side) for side in path.T[1:]], axis=1)


def _iou(one_xyxy: Floats, other_xyxy: Floats) -> Floats:
    """Row by row."""
    corner = np.maximum(one_xyxy[:, :2], other_xyxy[:, :2])
    shared = (np.minimum(one_xyxy[:, 2:], other_xyxy[:, 2:]) - corner).clip(0).prod(axis=1)
    areas = [(boxes[:, 2:] - boxes[:, :2]).prod(axis=1) for boxes in (one_xyxy, other_xyxy)]
    return np.asarray(shared / np.maximum(sum(areas) - shared, 1e-9))
