"""What happens to one camera's results: tracklets, counts and the files of `--out`."""

import time
from collections import deque
from pathlib import Path

from streamreid.gallery.gallery import Gallery
from streamreid.gallery.records import Update, tracklet_key
from streamreid.observations import TrackerStep
from streamreid.output.annotate import LiveAnnotator
from streamreid.pipeline.perception import Percept
from streamreid.pipeline.recorder import Recorder
from streamreid.pipeline.status import CameraStatus
from streamreid.pipeline.tracklets import TrackletBuilder
from streamreid.video.live import LiveCamera
from streamreid.video.recording import Recording

RATE_WINDOW_S = 3.0


class Lane:
    def __init__(
        self, reader: Recording | LiveCamera, builder: TrackletBuilder, gallery: Gallery
    ) -> None:
        self.reader, self._builder, self._gallery = reader, builder, gallery
        self.recorder: Recorder | None = None
        self.annotator: LiveAnnotator | None = None
        self.analysed = 0
        self._size_hw: tuple[int, ...] = (1, 1)
        self._updates: list[Update] = []
        self._done_at: deque[float] = deque(maxlen=2000)
        self._in_view, self._frame_time, self._delay_s = 0, 0.0, 0.0

    def add(self, percept: Percept) -> None:
        frame, step = percept.frame, percept.step
        if percept.ended_first:
            self.end(percept.ended_first)
        self._size_hw = frame.picture_rgb.shape[:2]
        self._builder.add(step)
        present = [seen for seen in step.seen if seen.time == frame.time]
        if self.recorder:
            self.recorder.add(step, frame.number, frame.time, self._size_hw)
        if self.annotator:
            self.annotator.add(
                frame, [(self.person_of(seen.track), seen.box_xyxy) for seen in present]
            )
        self.analysed += 1
        self._done_at.append(time.monotonic())
        self._in_view, self._frame_time, self._delay_s = (
            len(present),
            frame.time,
            time.time() - frame.time,
        )

    def end(self, step: TrackerStep) -> None:
        self._builder.add(step)
        self._updates += self._builder.flush(self._size_hw)

    def flush(self) -> list[Update]:
        updates, self._updates = self._updates, []
        return updates + self._builder.flush(self._size_hw)

    def person_of(self, track: int) -> int | None:
        tracklet = self._gallery.tracklets.get(
            tracklet_key(self._builder.camera, self._builder.run, track)
        )
        return tracklet.person if tracklet else None

    def people(self) -> set[int]:
        own = self._builder.camera, self._builder.run
        return {
            t.person
            for t in self._gallery.tracklets.values()
            if t.person and (t.camera, t.run) == own
        }

    def save(self, folder: Path) -> None:
        if self.recorder:
            self.recorder.save(folder, self.person_of)

    def status(self) -> CameraStatus:
        reader, now = self.reader, time.monotonic()
        recent = [at for at in self._done_at if now - at < RATE_WINDOW_S]
        rate_hz = (len(recent) - 1) / (now - recent[0]) if len(recent) > 1 else 0.0
        counts = reader.camera, reader.frames_read, self.analysed
        if isinstance(reader, Recording):
            done = (self._frame_time - reader.start) / reader.length_s if reader.length_s else None
            return CameraStatus(
                *counts, 0, rate_hz, self._in_view, done=done and min(max(done, 0), 1)
            )
        problem = (
            str(reader.problem) if reader.problem else None if reader.frames_read else "connecting"
        )
        in_view, delay_s = (0, None) if problem else (self._in_view, self._delay_s)
        return CameraStatus(*counts, reader.reconnects, rate_hz, in_view, delay_s, problem=problem)
