"""One process's run, steered by calls from outside."""

import logging
import os
import queue
import threading
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from streamreid.config import Camera, Config
from streamreid.status import CameraStatus, Summary
from streamreid.worker.shares import forward_logs

ABANDONED_S = 60.0  # with no call for this long, its cameras may have been given to another
STALLED_S = 120.0  # longer than a model takes to compile


@dataclass(frozen=True, slots=True)
class Report:
    """What a worker process answers to a poll."""

    statuses: list[CameraStatus]
    logs: list[logging.LogRecord]
    summary: Summary | None  # once it has stopped


class WorkerProcess:
    """Runs the job on a thread of the process that it is made in."""

    def __init__(self, config: Config, environment: Mapping[str, str]) -> None:
        os.environ.update(environment)
        from streamreid.worker.job import run_here

        self._logs: queue.SimpleQueue[logging.LogRecord] = queue.SimpleQueue()
        forward_logs(self._logs)
        self._stop = threading.Event()
        self._asked_at = self._progressed_at = time.monotonic()
        self._given = self._wanted = config.cameras
        self._statuses: list[CameraStatus] = []
        self._job = ThreadPoolExecutor(1).submit(
            run_here, config, stop=self._stop, progress=self._progress, new_cameras=self._news
        )

    def poll(self, cameras: dict[str, Camera], stop: bool) -> Report:
        """Raises whatever ended the run."""
        self._wanted = cameras
        self._asked_at = time.monotonic()
        if stop:
            self._stop.set()
        summary = self._job.result() if self._job.done() else None
        if self._statuses and not summary and self._asked_at - self._progressed_at > STALLED_S:
            raise TimeoutError("it has stalled")
        return Report(
            self._statuses, [self._logs.get() for _ in range(self._logs.qsize())], summary
        )

    def _progress(self, statuses: list[CameraStatus]) -> None:
        self._statuses = statuses
        self._progressed_at = time.monotonic()
        if time.monotonic() - self._asked_at > ABANDONED_S and not self._stop.is_set():
            self._stop.set()
            self._job.add_done_callback(lambda job: os._exit(1))

    def _news(self) -> dict[str, Camera] | None:
        given = self._given
        self._given = self._wanted
        return None if given == self._given else self._given
