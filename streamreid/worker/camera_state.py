"""What happens to one camera's results: tracklets, counts and the files of `--out`."""

import time
from collections import deque
from pathlib import Path

import cv2

from streamreid.core.observations import Observation
from streamreid.gallery.entries import Update
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.records import Tracklet, tracklet_key
from streamreid.output.annotate import Boxes, LiveAnnotator, draw, unique_ids
from streamreid.output.recorder import Recorder
from streamreid.status import CameraStatus
from streamreid.tracking.tracklets import TrackletBuilder
from streamreid.video.frames import Frame
from streamreid.video.live import LiveCamera
from streamreid.video.pictures import to_jpeg
from streamreid.video.recording import Recording
from streamreid.worker.perception import FrameResult

RATE_WINDOW_S = 3.0
PREVIEW_WIDTH = 720


class CameraState:
    def __init__(
        self, reader: Recording | LiveCamera, builder: TrackletBuilder, gallery: Gallery
    ) -> None:
        self.reader, self.builder, self._gallery = reader, builder, gallery
        self.stand_ins: dict[str, str] = {}  # stored tracklets that speak for ones not yet sent
        self.recorder: Recorder | None = None
        self.annotator: LiveAnnotator | None = None
        self._tracked = 0
        self._size_hw: tuple[int, ...] = (1, 1)
        self._updates: list[Update] = []
        self._counts: deque[tuple[float, int]] = deque()  # when, and how many were analysed
        self._unshown: tuple[Frame, list[Observation]] | None = None
        self._in_view, self._frame_time, self._delay_s = 0, 0.0, 0.0

    @property
    def analysed(self) -> int:
        """A frame that is found to hold nothing new counts."""
        return self._tracked + self.reader.gate.held_back

    def add(self, result: FrameResult) -> None:
        frame, step = result.frame, result.step
        if result.new_view:
            self.end()
        self._size_hw = frame.picture_rgb.shape[:2]
        self.builder.add(step, frame.time if frame.damaged else None)
        present = [seen for seen in step.seen if seen.time == frame.time]
        if self.recorder:
            self.recorder.add(step, frame.number, frame.time, self._size_hw)
        if self.annotator:
            self.annotator.add(frame, self._labelled(present))
        self._tracked += 1
        self._unshown, self._in_view = (frame, present), len(present)
        self._frame_time, self._delay_s = frame.time, time.monotonic() - frame.time

    def end(self) -> None:
        self.builder.close()
        self._updates += self.builder.flush(self._size_hw)

    def flush(self, new_only: bool = False) -> list[Update]:
        updates, self._updates = self._updates, []
        return updates + self.builder.flush(self._size_hw, new_only)

    def person_of(self, track: int) -> int | None:
        """The id that the linker has given a track, if any."""
        tracklet = self._tracklet_of(track)
        return tracklet.person if tracklet else None

    def preview(self) -> bytes | None:
        """The latest frame with its boxes and ids, once."""
        latest, self._unshown = self._unshown, None
        if not latest:
            return None
        frame, present = latest
        scale = PREVIEW_WIDTH / max(frame.picture_rgb.shape[:2])
        picture = cv2.resize(frame.picture_rgb, None, fx=scale, fy=scale)
        return to_jpeg(draw(picture, self._labelled(present, scale)), 70)

    def save(self, folder: Path | None) -> None:
        if self.recorder and folder:
            self.recorder.save(folder, self.person_of)
        if self.annotator:
            self.annotator.close()

    def status(self) -> CameraStatus:
        reader, now = self.reader, time.monotonic()
        self._counts.append((now, self.analysed))
        while len(self._counts) > 2 and now - self._counts[1][0] > RATE_WINDOW_S:
            self._counts.popleft()
        since, before = self._counts[0]
        rate_hz = (self.analysed - before) / max(now - since, 0.1)
        counts = reader.camera, reader.frames_read, self.analysed
        if isinstance(reader, Recording):
            done = (self._frame_time - reader.start) / reader.length_s if reader.length_s else None
            return CameraStatus(
                *counts, 0, rate_hz, self._in_view, done=done and min(max(done, 0), 1)
            )
        if reader.problem or not self.analysed:
            problem = str(reader.problem or "connecting")
            return CameraStatus(*counts, reader.reconnects, rate_hz, 0, problem=problem)
        frozen = reader.freezing.frozen
        return CameraStatus(
            *counts,
            reader.reconnects,
            rate_hz,
            self._in_view,
            self._delay_s,
            problem="the picture is frozen" if frozen else None,
            frozen=frozen,
            skipped=reader.skipped,
        )

    def _tracklet_of(self, track: int) -> Tracklet | None:
        key = tracklet_key(self.builder.camera, self.builder.run, track)
        stored = self._gallery.tracklets
        return stored.get(key) or stored.get(self.stand_ins.get(key, key))

    def _labelled(self, present: list[Observation], scale: float = 1.0) -> Boxes:
        ids = unique_ids([self._tracklet_of(seen.track) for seen in present])
        return [(person, seen.box_xyxy * scale) for person, seen in zip(ids, present, strict=True)]
