"""One process's share of the main job: frames in, tracklets out."""

import math
import threading
import time
import uuid
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from streamreid.config import Camera, Config
from streamreid.detection import open_detector
from streamreid.gallery.entries import Begin, Update
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.records import encode
from streamreid.hashing import text_id
from streamreid.output.annotate import LiveAnnotator
from streamreid.pipeline.feeds import LiveFeed, RecordedFeed
from streamreid.pipeline.lane import Lane
from streamreid.pipeline.linker import Linker
from streamreid.pipeline.models import Models
from streamreid.pipeline.perception import Percept, Perception
from streamreid.pipeline.recorder import Recorder
from streamreid.pipeline.reembedding import Reembedder
from streamreid.pipeline.schedule import set_starts
from streamreid.pipeline.tracklets import TrackletBuilder
from streamreid.pipeline.uplink import Uplink
from streamreid.runtime import resolve_device
from streamreid.status import CameraStatus
from streamreid.store.spool import Spool
from streamreid.video.live import LiveCamera
from streamreid.video.recording import Recording

LINK_EVERY_S = 1.0  # on the cameras' clock
PROGRESS_EVERY_S = 0.25

Progress = Callable[[list[CameraStatus]], None]


class Worker:
    """Works through recordings. Its linker runs in step with them, so a run is repeatable."""

    def __init__(
        self,
        config: Config,
        feed: RecordedFeed | LiveFeed,
        gallery: Gallery,
        spool: Spool,
        folder: Path | None,
        video: bool,
    ) -> None:
        self.gallery, self.lanes = gallery, dict[str, Lane]()
        self._config, self._feed, self._folder, self._video = config, feed, folder, video
        if isinstance(feed, RecordedFeed):
            set_starts(feed.readers, config.cameras, gallery, gallery.store.time())
        models = Models(config, gallery)
        self._model = models.current
        self._encoder, self._space = models.open(self._model)
        detector = open_detector(config.detector, config.device, config.detector_size)
        self._perception = Perception(detector, self._encoder, feed.live)
        runs, starts = {}, {}
        if isinstance(feed, RecordedFeed):
            how = version("streamreid"), resolve_device(config.device), detector.name
            method = *how, config.detector_size, config.rate_hz, self._space.id
            for name, reader in feed.readers.items():
                # The same recording, analysed the same way, gives the same tracklet keys.
                settings = (method, reader.start, reader.fps, config.cameras[name].ignore)
                runs[name], starts[name] = f"{reader.id}.{text_id(repr(settings))}", reader.start
                detector.detect([reader.first_picture])  # compiles it for this size
        for name, source in feed.readers.items():
            self._add_lane(source, config.cameras[name], runs.get(name))
        self._encoder.warm_up()
        reembedder = Reembedder(gallery, self._encoder, self._space, config.pooling)
        for entries in (reembedder.watches(), reembedder.tracklets(config.window)):
            for entry in entries:
                gallery.store.append([encode(entry)])
        begin = Begin(self._space, runs, starts, config.policy(gallery.policy))
        self._uplink = Uplink(Linker(gallery), begin, spool)
        self._linked_at = self._clock = self._shown_at = -math.inf

    def work(self, duration_s: float | None, stop: threading.Event, progress: Progress) -> None:
        feed, perception = self._feed, self._perception
        feed.start(duration_s)
        try:
            while not (feed.finished or stop.is_set()):
                if frames := feed.take(perception.batch_size, 0.01 if perception.busy else 0.1):
                    perception.submit(frames)
                for percept in perception.results():
                    self._add(percept)
                self._between_frames()
                if time.monotonic() - self._shown_at > PROGRESS_EVERY_S:
                    self._shown_at = time.monotonic()
                    progress(self._show())
        finally:  # whatever stopped us, what has been seen is kept
            feed.close()
            self._finish()
        progress([lane.status() for lane in self.lanes.values()])

    def people(self) -> set[int]:
        own = {(name, lane.builder.run) for name, lane in self.lanes.items()}
        tracklets = self.gallery.tracklets.values()
        return {t.person for t in tracklets if t.person and (t.camera, t.run) in own}

    def video_path(self, camera: str) -> Path | None:
        return self._folder / f"{camera}.annotated.mp4" if self._folder and self._video else None

    def _add_lane(self, reader: Recording | LiveCamera, camera: Camera, run: str | None) -> None:
        name, config = reader.camera, self._config
        builder = TrackletBuilder(
            name, run or uuid.uuid4().hex[:12], self._space.id, config.pooling, config.harvests
        )
        lane = self.lanes[name] = Lane(reader, builder, self.gallery)
        lane.recorder = Recorder(name) if self._folder else None
        if self._feed.live and (path := self.video_path(name)):
            lane.annotator = LiveAnnotator(path, config.rate_hz)
        self._perception.add(name, camera)

    def _add(self, percept: Percept) -> None:
        self.lanes[percept.frame.camera].add(percept)
        if not self._feed.live:
            self._tick(percept.frame.time)

    def _between_frames(self) -> None:
        pass

    def _show(self) -> list[CameraStatus]:
        return [lane.status() for lane in self.lanes.values()]

    def _tick(self, now: float) -> None:
        self._clock = now
        if abs(now - self._linked_at) >= LINK_EVERY_S - 1e-3:
            self._linked_at = now
            self._send(self._flush())
            self._note_ids()

    def _flush(self, new_only: bool = False) -> list[Update]:
        return [update for lane in self.lanes.values() for update in lane.flush(new_only)]

    def _send(self, updates: list[Update]) -> None:
        self._uplink.send(updates)

    def _sign_off(self) -> None:
        self._uplink.finish()

    def _note_ids(self) -> None:
        for lane in self.lanes.values():
            if lane.recorder:
                lane.recorder.note_ids(self._clock, lane.person_of)

    def _drain(self) -> None:
        for percept in self._perception.results(everything=True):
            self._add(percept)

    def _finish(self) -> None:
        self._drain()
        for name, lane in self.lanes.items():
            lane.end(self._perception.remove(name))
        self._perception.close()
        try:
            self._send(self._flush())
            self._sign_off()
        finally:
            self._note_ids()
            for lane in self.lanes.values():
                lane.save(self._folder)
