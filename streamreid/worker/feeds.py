"""All of a worker's cameras as one stream of frames."""

import heapq
import itertools
import math
import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping
from pathlib import Path

from streamreid.config import Camera, Config
from streamreid.core.errors import InputError
from streamreid.video.frames import Frame
from streamreid.video.live import LiveCamera
from streamreid.video.recording import Recording
from streamreid.video.source import LiveSource, parse_source
from streamreid.worker.read_ahead import ReadAhead

FRAMES_AHEAD = 4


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
    if all(isinstance(source_of(camera), Path) for camera in config.cameras.values()):
        return open_recordings(config)
    return LiveFeed(live_sources(config.cameras), config.rate_hz)


def open_recordings(config: Config) -> "RecordedFeed":
    recordings = [
        Recording(name, path, camera.fps)
        for name, camera in config.cameras.items()
        if isinstance(path := source_of(camera), Path)
    ]
    return RecordedFeed(recordings, config.rate_hz)


class RecordedFeed:
    """Frames in time order across cameras. Each recording is decoded ahead, on its own thread."""

    def __init__(self, recordings: list[Recording], rate_hz: float) -> None:
        self.readers = {recording.camera: recording for recording in recordings}
        self._rate_hz, self._ahead = rate_hz, ReadAhead(FRAMES_AHEAD)
        self._frames: Iterator[Frame] = iter(())

    def start(self, duration_s: float | None) -> None:
        decoders = [self._ahead(r.frames(self._rate_hz, duration_s)) for r in self.readers.values()]
        self._frames = heapq.merge(*decoders, key=lambda frame: frame.time)

    def take(self, count: int) -> list[Frame]:
        return list(itertools.islice(self._frames, count))

    def close(self) -> None:
        self._ahead.close()


class LiveFeed:
    """The newest frame of each camera in turn, so overload lowers every rate alike."""

    def __init__(self, sources: dict[str, LiveSource], rate_hz: float) -> None:
        self.wake, self._rate_hz = threading.Event(), rate_hz
        self.readers = {
            name: LiveCamera(name, source, rate_hz, self.wake) for name, source in sources.items()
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
        reader = self.readers[name] = LiveCamera(name, source, self._rate_hz, self.wake)
        self._changed = True  # whoever changed the cameras can also put a password right
        self._turns.append(reader)
        reader.start()
        return reader

    def remove(self, name: str) -> None:
        self._turns.remove(reader := self.readers.pop(name))
        reader.stop()

    def take(self, count: int, wait_s: float) -> list[Frame]:
        self.wake.clear()
        frames: list[Frame] = []
        for reader in list(self._turns):
            if len(frames) < count and (frame := reader.take()):
                frames.append(frame)
                self._turns.remove(reader)
                self._turns.append(reader)
        if not frames:
            self.wake.wait(wait_s)
        return frames

    def close(self) -> None:
        for reader in self._turns:
            reader.stop()
        deadline = time.monotonic() + 1.0  # a reader that waits on a silent camera is left behind
        for reader in self._turns:
            reader.join(deadline - time.monotonic())
