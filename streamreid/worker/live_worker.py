"""The worker for live cameras: nothing slow happens on its loop, and it can change as it runs."""

import logging
import threading
import time
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path

from streamreid.config import Camera, Config
from streamreid.core.errors import InputError
from streamreid.gallery.entries import Update
from streamreid.gallery.gallery import Gallery
from streamreid.models.detectors import open_detector
from streamreid.output.annotate import LiveAnnotator
from streamreid.status import CameraStatus
from streamreid.video.live import LiveCamera
from streamreid.worker.camera_state import CameraState
from streamreid.worker.feeds import LiveFeed, live_sources
from streamreid.worker.maintenance import Maintenance
from streamreid.worker.overload import Overload
from streamreid.worker.perception import Perception
from streamreid.worker.relay import Relay
from streamreid.worker.worker import PROGRESS_EVERY_S, Progress, Worker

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
        self._relay = Relay(self._publisher, self.states)
        self._maintenance = Maintenance(
            self._config, self._publisher.linker, self._encoder, self._space
        )
        try:
            super().work(duration_s, stop, progress)
        finally:
            self._maintenance.close()
        statuses = [state.status() for state in self.states.values()]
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
                frames = feed.take(perception.batch_size, PROGRESS_EVERY_S)
                if frames := [frame for frame in frames if self._relay.holds(frame.camera)]:
                    perception.submit(frames)
                self._collect()
                self._tick(time.monotonic())
                self._report(progress)
        finally:
            feed.close()
            self._collect(everything=True)

    def _collect(self, everything: bool = False) -> None:
        for result in self._perception.results(everything):
            state = self._on_time(self.states[result.frame.camera])
            state.add(result)
            self._send(state.flush(new_only=True))  # an alert should not wait for the next second

    def _add_camera(self, reader: LiveCamera, camera: Camera) -> None:
        state = self._add_state(reader, uuid.uuid4().hex[:12])
        if path := self.video_path(reader.camera):
            state.annotator = LiveAnnotator(path, self._config.rate_hz)
        self._perception.add(reader.camera, camera)

    def _on_time(self, state: CameraState) -> CameraState:
        state.builder.clock = self._publisher.clock.offset, self._publisher.clock.steps
        return state

    def _flush(self) -> list[Update]:
        return [update for state in self.states.values() for update in self._on_time(state).flush()]

    def _send(self, updates: list[Update]) -> None:
        self._relay.send(updates)

    def _sign_off(self) -> None:
        self._relay.finish()

    def _show(self) -> list[CameraStatus]:
        if not self._maintenance.ready.empty():
            self._change_model()
        if self._new_cameras and (cameras := self._new_cameras()) is not None:
            self._change_cameras(dict(cameras))
        statuses = super()._show()
        self._overload.check(statuses, time.monotonic())
        previews = {name: state.preview for name, state in self.states.items()}
        return self._relay.show(statuses, previews)

    def _change_model(self) -> None:
        """Tracks go on: their looks so far are described again from their crops."""
        self._collect(everything=True)
        self._encoder, self._space = self._maintenance.ready.get()
        self._publisher.announce(self._space)
        self._perception.use(self._encoder)
        for state in self.states.values():
            state.builder.change_space(self._space.id, self._encoder)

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
            self._on_time(self.states[name]).end()
            self._send(self._flush())
            self.states.pop(name).save(self._folder)
            log.info("%s is %s", name, "changed" if name in cameras else "removed")
        for name in [name for name in cameras if name not in self.states]:
            self._add_camera(self._feed.add(name, sources[name]), cameras[name])
        self._cameras = cameras
