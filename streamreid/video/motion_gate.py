"""Choosing the frames that are worth analysing: a steady rate, and fewer while nothing moves."""

import math

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from streamreid.core.arrays import Image

EARLY = 0.05  # of a period
CELLS = 120  # across; a person a fortieth of the picture wide still fills a few
CHANGE, CHANGED_CELLS = 10, 3  # so many grey levels, in so many cells
SETTLING_S = 0.5  # at the full rate after a change, so that a newcomer gets a track
RESTING_PERIOD_S = 0.95  # keeps someone who stands still tracked
SHORTEST_REST_S, LONGEST_REST_S = 2.0, 30.0  # of the detector; it grows while nothing changes


class FrameSampler:
    """Picks frames at a steady rate from a stream of any rate."""

    def __init__(self, rate_hz: float) -> None:
        self._period_s = 1 / rate_hz
        self._due = -math.inf

    def takes(self, time: float) -> bool:
        if time < self._due - EARLY * self._period_s:
            return False
        on_time = time - self._due < self._period_s / 2
        self._due = (self._due if on_time else time) + self._period_s
        return True

    def expects(self, time: float, step_s: float) -> bool:
        """Whether it will take a frame that is still to come, if frames come this far apart."""
        late_s = time - self._due + EARLY * self._period_s
        return not math.isfinite(late_s) or late_s % self._period_s < 1.01 * step_s


class MotionGate:
    """Frames of one `scene` show the same thing, so the boxes of the first hold for the rest."""

    def __init__(self, rate_hz: float) -> None:
        self.scene = 0
        self.held_back = 0  # frames that were due, and had nothing new
        self.sample: Image = np.empty(0)  # the latest frame that was due, small and grey
        self.sampler, self._reformatter = FrameSampler(rate_hz), VideoReformatter()
        self._reference: Image = np.empty(0)
        self._size = 0, 0
        self._changed_at = self._scene_at = self._passed_at = -math.inf

    def passes(self, frame: av.VideoFrame, time: float) -> bool:
        """Whether a frame that is due needs analysing."""
        cells, size = self._cells(frame), (frame.width, frame.height)
        if size != self._size or self._has_changed(cells):
            self._changed_at, rest_s = time, 0.0
        else:
            rest_s = min(max(self._scene_at - self._changed_at, SHORTEST_REST_S), LONGEST_REST_S)
        if time - self._scene_at >= rest_s:
            self.scene += 1
            self._reference, self._size, self._scene_at = cells, size, time
        elif time - self._changed_at > SETTLING_S and time - self._passed_at < RESTING_PERIOD_S:
            self.held_back += 1
            return False
        self._passed_at = time
        return True

    def _has_changed(self, cells: Image) -> bool:
        changed = int(np.count_nonzero(cv2.absdiff(cells, self._reference) > CHANGE))
        return changed >= CHANGED_CELLS

    def _cells(self, frame: av.VideoFrame) -> Image:
        rows = max(1, CELLS * frame.height // frame.width)
        self.sample = self._reformatter.reformat(
            frame, 2 * CELLS, 2 * rows, "gray", interpolation="FAST_BILINEAR", threads=1
        ).to_ndarray()
        return cv2.resize(self.sample, (CELLS, rows))  # a mean of several pixels has less noise
