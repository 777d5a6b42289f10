"""All of a worker's cameras as one stream of frames."""

import contextlib
import heapq
import itertools
import math
import queue
import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping
from pathlib import Path

from streamreid.config import Camera, Config
from streamreid.errors import InputError
from streamreid.video.frames import Frame
from streamreid.video.live import LiveCamera
from streamreid.video.recording import Recording
from streamreid.video.source import LiveSource, parse_source

READ_AHEAD = 4


def source_of(camera: Camera) -> LiveSource | Path:
    password = camera.password.get_secret_value() if camera.password else None
    return parse_source(camera.source.get_secret_value(), camera.username, password)


def live_sources(cameras: Mapping[str, Camera]) -> dict[str, LiveSource]:
    sources = {name: source_of(camera) for name, camera in cameras.items()}
    live = {name: source for name, source in sources.items() if isinstance(source, LiveSource)}
    if len(live) < len(sources):
        raise InputError(
            "recordings and live cameras keep different clocks; give them to separate runs"
        )
    return live


def open_feed(config: Config) -> "RecordedFeed | LiveFeed":
    """Check every source; nothing is read until `start`."""
    if not config.cameras:
        raise InputError(
            "no cameras: give a file, a folder or a URL, or a --config that lists cameras"
        )
    sources = {name: source_of(camera) for name, camera in config.cameras.items()}
    paths = {name: source for name, source in sources.items() if isinstance(source, Path)}
    if len(paths) < len(sources):
        return LiveFeed(live_sources(config.cameras), config.rate_hz)
    return RecordedFeed(
        [Recording(n, path, config.cameras[n].fps) for n, path in paths.items()], config.rate_hz
    )


class RecordedFeed:
    """Frames in time order across cameras. Each recording is decoded ahead, on its own thread."""

    live = False

    def __init__(self, recordings: list[Recording], rate_hz: float) -> None:
        self.readers = {recording.camera: recording for recording in recordings}
        self.finished = False
        self._rate_hz = rate_hz
        self._stop = threading.Event()
        self._threads: list[threading.Thread] = []
        self._frames: Iterator[Frame] = iter(())

    def start(self, duration_s: float | None) -> None:
        decoders = [self._ahead(r.frames(self._rate_hz, duration_s)) for r in self.readers.values()]
        self._frames = heapq.merge(*decoders, key=lambda frame: frame.time)

    def take(self, count: int, wait_s: float) -> list[Frame]:
        frames = list(itertools.islice(self._frames, count))
        self.finished = len(frames) < count
        return frames

    def close(self) -> None:
        self._stop.set()
        for thread in self._threads:
            thread.join()

    def _ahead(self, frames: Iterator[Frame]) -> Iterator[Frame]:
        ready: queue.Queue[Frame | Exception | None] = queue.Queue(READ_AHEAD)

        def offer(item: Frame | Exception | None) -> bool:
            while not self._stop.is_set():
                with contextlib.suppress(queue.Full):
                    ready.put(item, timeout=0.1)
                    return True
            return False

        def decode() -> None:
            try:
                if all(map(offer, frames)):
                    offer(None)
            except Exception as error:
                offer(error)

        self._threads.append(threading.Thread(target=decode, daemon=True))
        self._threads[-1].start()
        while (item := ready.get()) is not None:
            if isinstance(item, Exception):
                raise item
            yield item


class LiveFeed:
    """The newest frame of each camera in turn, so overload lowers every rate alike."""

    live = True

    def __init__(self, sources: dict[str, LiveSource], rate_hz: float) -> None:
        self._wake, self._rate_hz = threading.Event(), rate_hz
        self.readers = {
            name: LiveCamera(name, source, rate_hz, self._wake) for name, source in sources.items()
        }
        self._turns = deque(self.readers.values())
        self._deadline, self._changed = math.inf, False

    @property
    def finished(self) -> bool:
        return time.monotonic() > self._deadline or self.all_refused

    @property
    def all_refused(self) -> bool:
        refused = [r.problem and r.problem.login_refused and not r.frames_read for r in self._turns]
        return bool(refused) and all(refused) and not self._changed

    def start(self, duration_s: float | None) -> None:
        self._deadline = time.monotonic() + (duration_s or math.inf)
        for reader in self._turns:
            reader.start()

    def add(self, name: str, source: LiveSource) -> LiveCamera:
        reader = self.readers[name] = LiveCamera(name, source, self._rate_hz, self._wake)
        self._changed = True  # whoever changed the cameras can also put a password right
        self._turns.append(reader)
        reader.start()
        return reader

    def remove(self, name: str) -> None:
        self._turns.remove(reader := self.readers.pop(name))
        reader.stop()

    def take(self, count: int, wait_s: float) -> list[Frame]:
        self._wake.clear()
        frames: list[Frame] = []
        for reader in list(self._turns):
            if len(frames) < count and (frame := reader.take()):
                frames.append(frame)
                self._turns.remove(reader)
                self._turns.append(reader)
        if not frames:
            self._wake.wait(wait_s)
        return frames

    def close(self) -> None:
        for reader in self._turns:
            reader.stop()
        deadline = time.monotonic() + 1.0  # a reader that waits on a silent camera is left behind
        for reader in self._turns:
            reader.join(deadline - time.monotonic())
