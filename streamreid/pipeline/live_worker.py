"""The worker for live cameras: nothing slow happens on its loop, and it can change as it runs."""

import logging
import threading
import time
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path

from streamreid.config import Camera, Config
from streamreid.detection import open_detector
from streamreid.errors import InputError
from streamreid.gallery.entries import Update
from streamreid.gallery.gallery import Gallery
from streamreid.output.annotate import LiveAnnotator
from streamreid.pipeline.feeds import LiveFeed, live_sources
from streamreid.pipeline.lane import Lane
from streamreid.pipeline.overload import Overload
from streamreid.pipeline.perception import Perception
from streamreid.pipeline.relay import Relay
from streamreid.pipeline.upkeep import Upkeep
from streamreid.pipeline.worker import PROGRESS_EVERY_S, Progress, Worker
from streamreid.status import CameraStatus
from streamreid.video.live import LiveCamera

log = logging.getLogger(__name__)

NewCameras = Callable[[], Mapping[str, Camera] | None]  # None while nothing has changed


class LiveWorker(Worker):
    def __init__(
        self,
        config: Config,
        feed: LiveFeed,
        gallery: Gallery,
        folder: Path | None,
        video: bool,
        new_cameras: NewCameras | None,
    ) -> None:
        super().__init__(config, gallery, folder, video)
        self._feed = feed
        self._new_cameras = None if folder else new_cameras  # files are for one set of cameras
        detector = open_detector(config.detector, config.device, config.detector_size)
        self._perception = Perception(detector, self._encoder, feed.wake)
        for name, reader in feed.readers.items():
            self._add_camera(reader, config.cameras[name])
        self._encoder.warm_up()

    def close(self) -> None:
        self._perception.close()

    def work(self, duration_s: float | None, stop: threading.Event, progress: Progress) -> None:
        self._cameras, self._overload = dict(self._config.cameras), Overload()
        self._relay = Relay(self._uplink)
        self._upkeep = Upkeep(
            self._config, self._uplink.linker, self._model, self._encoder, self._space
        )
        try:
            super().work(duration_s, stop, progress)
        finally:
            self._upkeep.close()
        statuses = [lane.status() for lane in self.lanes.values()]
        if statuses and not stop.is_set() and not any(status.frames for status in statuses):
            raise InputError(
                "no frames came from " + "; ".join(f"{s.name}: {s.problem}" for s in statuses)
            )

    def _perceive(
        self, duration_s: float | None, stop: threading.Event, progress: Progress
    ) -> None:
        feed, perception = self._feed, self._perception
        feed.start(duration_s)
        try:
            while not (feed.finished or stop.is_set()):
                if frames := feed.take(perception.batch_size, PROGRESS_EVERY_S):
                    perception.submit(frames)
                self._collect()
                self._tick(time.monotonic())
                self._report(progress)
        finally:
            feed.close()
            self._collect(everything=True)

    def _collect(self, everything: bool = False) -> None:
        for percept in self._perception.results(everything):
            lane = self._on_time(self.lanes[percept.frame.camera])
            lane.add(percept)
            self._send(lane.flush(new_only=True))  # an alert should not wait for the next second

    def _add_camera(self, reader: LiveCamera, camera: Camera) -> None:
        lane = self._add_lane(reader, uuid.uuid4().hex[:12])
        if path := self.video_path(reader.camera):
            lane.annotator = LiveAnnotator(path, self._config.rate_hz)
        self._perception.add(reader.camera, camera)

    def _on_time(self, lane: Lane) -> Lane:
        lane.builder.clock = self._uplink.clock.offset, self._uplink.clock.steps
        return lane

    def _flush(self) -> list[Update]:
        return [update for lane in self.lanes.values() for update in self._on_time(lane).flush()]

    def _send(self, updates: list[Update]) -> None:
        self._relay.send(updates)

    def _sign_off(self) -> None:
        self._relay.finish(list(self.lanes))

    def _show(self) -> list[CameraStatus]:
        if not self._upkeep.ready.empty():
            self._change_model()
        if self._new_cameras and (cameras := self._new_cameras()) is not None:
            self._change_cameras(dict(cameras))
        statuses = super()._show()
        self._overload.check(statuses, time.monotonic())
        self._relay.show(statuses, {name: lane.preview for name, lane in self.lanes.items()})
        return statuses

    def _change_model(self) -> None:
        """Tracks go on: their looks so far are described again from their crops."""
        self._collect(everything=True)
        self._encoder, self._space = self._upkeep.ready.get()
        self._uplink.announce(self._space)
        self._perception.use(self._encoder)
        for lane in self.lanes.values():
            lane.builder.change_space(self._space.id, self._encoder)

    def _change_cameras(self, cameras: dict[str, Camera]) -> None:
        try:
            sources = live_sources(cameras)
        except InputError as error:
            log.warning("%s; the cameras stay as they were", error)
            return
        self._collect(everything=True)
        for name in [n for n, camera in self._cameras.items() if cameras.get(n) != camera]:
            self._feed.remove(name)
            self._perception.remove(name)
            self._on_time(self.lanes[name]).end()
            self._send(self._flush())
            self.lanes.pop(name).save(self._folder)
            log.info("%s is %s", name, "changed" if name in cameras else "removed")
        for name in [name for name in cameras if name not in self.lanes]:
            self._add_camera(self._feed.add(name, sources[name]), cameras[name])
        self._cameras = cameras
