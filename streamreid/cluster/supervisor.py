"""Sharing cameras among worker processes, and replacing a worker process that dies."""

import logging
import math
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future

from streamreid.cluster.launchers import Launcher, Remote
from streamreid.cluster.worker_process import Report
from streamreid.config import Camera, Config
from streamreid.core.errors import InputError, StreamReidError, first_line
from streamreid.status import CameraStatus, Summary
from streamreid.worker.feeds import live_sources
from streamreid.worker.live_worker import NewCameras
from streamreid.worker.worker import Progress

POLL_S = 0.25
RESTART_S = 2.0
STOPPING_S = 60.0
SILENT_S = 20.0  # a machine that loses power closes no connection
log = logging.getLogger(__name__)


class _Member:
    def __init__(self, launch: Launcher, config: Config) -> None:
        self.cameras: dict[str, Camera] = {}
        self.statuses: list[CameraStatus] = []
        self.summary: Summary | None = None
        self.remote: Remote | None = None
        self.has_run = False
        self._launch = launch
        self._config = config
        self._answer: Future[Report] | None = None
        self._start_at = self._asked_at = 0.0

    def poll(self, stop: bool) -> None:
        """Never waits. Raises what ended the worker process."""
        if not self.remote and self.cameras and not stop and time.monotonic() >= self._start_at:
            self.remote = self._launch(self._config.model_copy(update={"cameras": self.cameras}))
        if self._answer and self._answer.done():
            report = self._answer.result()
            self._answer = None
            for record in report.logs:
                logging.getLogger(record.name).handle(record)
            self.statuses = report.statuses
            self.summary = report.summary
            self.has_run |= bool(report.statuses)
            if report.summary:
                self.dismiss()
        if self._answer and self.statuses and time.monotonic() - self._asked_at > SILENT_S:
            raise TimeoutError("it does not answer")
        if self.remote and not self._answer:
            self._answer = self.remote.poll(self.cameras, stop)
            self._asked_at = time.monotonic()

    def dismiss(self) -> None:
        if self.remote:
            self.remote.kill()
        self.remote = None
        self._answer = None
        self.statuses = []
        self._start_at = time.monotonic() + RESTART_S


def supervise(
    config: Config,
    launchers: Sequence[Launcher],
    duration_s: float | None,
    stop: threading.Event,
    progress: Progress,
    new_cameras: NewCameras | None,
) -> list[Summary]:
    """Run the cameras until the time is up or `stop` is set, and return each process's summary."""
    members = [_Member(launch, config) for launch in launchers]
    _share_out(config.cameras, members)
    deadline = math.inf
    try:
        while time.monotonic() < deadline and not stop.wait(POLL_S):
            if new_cameras and (cameras := new_cameras()) is not None:
                try:
                    _share_out(cameras, members)
                except InputError as error:
                    log.warning("%s; the cameras stay as they were", error)
            for member in members:
                _poll_or_replace(member)
            progress(statuses := [status for member in members for status in member.statuses])
            if statuses and duration_s:
                deadline = min(deadline, time.monotonic() + duration_s)
    finally:
        _wind_down(members)
    return [member.summary for member in members if member.summary]


def _share_out(cameras: Mapping[str, Camera], members: list[_Member]) -> None:
    """A camera stays where it is; a new one goes to whoever has fewest."""
    live_sources(cameras)
    for member in members:
        member.cameras = {name: cameras[name] for name in member.cameras if name in cameras}
    placed = {name for member in members for name in member.cameras}
    for name in [name for name in cameras if name not in placed]:
        member = min(members, key=lambda member: len(member.cameras))
        member.cameras = member.cameras | {name: cameras[name]}


def _poll_or_replace(member: _Member) -> None:
    try:
        member.poll(stop=False)
    except Exception as error:  # a process or a node can die in many ways
        cause = getattr(error, "cause", None) or error  # Ray wraps it
        member.dismiss()
        if isinstance(cause, StreamReidError) and not member.has_run:
            raise cause from None
        names = ", ".join(member.cameras)
        log.warning(
            "The worker for %s has stopped (%s); starting another", names, first_line(cause)
        )


def _wind_down(members: list[_Member]) -> None:
    deadline = time.monotonic() + STOPPING_S
    while (left := [m for m in members if m.remote]) and time.monotonic() < deadline:
        for member in left:
            try:
                member.poll(stop=True)
            except Exception as error:
                if member.has_run:
                    log.warning("%s", first_line(getattr(error, "cause", None) or error))
                member.dismiss()
        time.sleep(POLL_S / 5)
    for member in members:
        member.dismiss()
