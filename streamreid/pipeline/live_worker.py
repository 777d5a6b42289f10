"""The worker for live cameras: nothing slow happens on its loop, and it can change as it runs."""

import logging
import threading
import time
from collections.abc import Callable, Mapping

from streamreid.config import Camera
from streamreid.errors import InputError
from streamreid.gallery.entries import Update
from streamreid.pipeline.feeds import LiveFeed, live_sources
from streamreid.pipeline.overload import Overload
from streamreid.pipeline.relay import Relay
from streamreid.pipeline.upkeep import Upkeep
from streamreid.pipeline.worker import Progress, Worker
from streamreid.status import CameraStatus

log = logging.getLogger(__name__)

NewCameras = Callable[[], Mapping[str, Camera] | None]  # None while nothing has changed


class LiveWorker(Worker):
    _feed: LiveFeed
    new_cameras: NewCameras | None = None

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

    def _between_frames(self) -> None:
        self._tick(time.monotonic())
        self._send(self._flush(new_only=True))  # an alert should not wait for the next second

    def _flush(self, new_only: bool = False) -> list[Update]:
        clock = self._uplink.clock
        for lane in self.lanes.values():
            lane.builder.clock = clock.offset, clock.steps
        return super()._flush(new_only)

    def _send(self, updates: list[Update]) -> None:
        self._relay.send(updates)

    def _sign_off(self) -> None:
        self._relay.finish(list(self.lanes))

    def _show(self) -> list[CameraStatus]:
        if not self._upkeep.ready.empty():
            self._change_model()
        if self.new_cameras and (cameras := self.new_cameras()) is not None:
            self._change_cameras(dict(cameras))
        statuses = super()._show()
        self._overload.check(statuses, time.monotonic())
        self._relay.show(statuses, {name: lane.preview for name, lane in self.lanes.items()})
        return statuses

    def _change_model(self) -> None:
        """Tracks go on: their looks so far are described again from their crops."""
        self._drain()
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
        self._drain()
        for name in [n for n, camera in self._cameras.items() if cameras.get(n) != camera]:
            self._feed.remove(name)
            self.lanes[name].end(self._perception.remove(name))
            self._send(self._flush())
            self.lanes.pop(name).save(self._folder)
            log.info("%s is %s", name, "changed" if name in cameras else "removed")
        for name in [name for name in cameras if name not in self.lanes]:
            self._add_lane(self._feed.add(name, sources[name]), cameras[name], None)
        self._cameras = cameras
