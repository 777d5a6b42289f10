"""Frames to tracker steps, on as many threads as there are cores."""

import itertools
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import cv2
import numpy as np

from streamreid.appearance.encoder import BOTH_WAYS, Encoder, FrameLooker
from streamreid.config import Camera
from streamreid.detection import Detector
from streamreid.environment import usable_cores
from streamreid.observations import NOBODY, Detections, TrackerStep
from streamreid.tracking import Tracker
from streamreid.video.frames import Frame
from streamreid.video.stillness import Stillness

FRAMES_AHEAD = 16


@dataclass(frozen=True, slots=True)
class Percept:
    frame: Frame
    step: TrackerStep
    ended_first: TrackerStep | None  # the tracks of the view before a reconnect or a new size


class _View:
    """One camera's state. Its frames pass through in order, one at a time."""

    def __init__(self, camera: Camera) -> None:
        self.tracker, self.stillness = Tracker(), Stillness()
        self._zones = [np.array(zone, np.float32) for zone in camera.ignore]
        self._detections, self._ways = NOBODY, itertools.cycle(BOTH_WAYS)
        self._geometry: tuple[int, ...] | None = None

    def follow(self, frame: Frame, detections: Detections | None, encoder: Encoder) -> Percept:
        """None for `detections` says that the scene has not changed."""
        size_hw = frame.picture_rgb.shape[:2]
        geometry = (*size_hw, frame.connection)
        ended = self.tracker.reset() if self._geometry not in (None, geometry) else None
        self._geometry = geometry
        if detections is not None:
            self._detections = self._outside_zones(detections, size_hw)
        looker = FrameLooker(encoder, frame.picture_rgb, next(self._ways))
        return Percept(
            frame, self.tracker.update(self._detections, frame.time, looker, size_hw), ended
        )

    def _outside_zones(self, detections: Detections, size_hw: tuple[int, ...]) -> Detections:
        if not self._zones:
            return detections
        feet = [
            ((left + right) / 2 / size_hw[1], min(bottom / size_hw[0], 0.999))
            for left, _, right, bottom in detections.boxes_xyxy.tolist()
        ]
        outside = [
            all(cv2.pointPolygonTest(zone, foot, False) < 0 for zone in self._zones)
            for foot in feet
        ]
        return detections.select(np.array(outside, bool))


class Perception:
    """Results come out in the order in which frames went in, so a run is repeatable."""

    def __init__(self, detector: Detector, encoder: Encoder, live: bool) -> None:
        cv2.setNumThreads(1)  # the frames are already spread over the cores
        self.batch_size = detector.batch_size
        self._detector, self._encoder = detector, encoder
        self._views: dict[str, _View] = {}
        # A thread also waits, for its camera's previous frame and for Python's lock.
        threads = 2 if self.batch_size > 1 else usable_cores() + (1 if live else 4)
        self._pool = ThreadPoolExecutor(threads, "perception")
        # A live frame that waits only grows old; a recording's keep the cores fed.
        self._capacity = threads if live else threads + FRAMES_AHEAD // self.batch_size
        self._jobs: deque[Future[list[Percept]]] = deque()
        self._last_job: dict[str, Future[list[Percept]]] = {}

    @property
    def busy(self) -> bool:
        return bool(self._jobs)

    def submit(self, frames: list[Frame]) -> None:
        moving = [
            not self._views[f.camera].stillness.is_still(f.picture_rgb, f.time) for f in frames
        ]
        earlier = [self._last_job[f.camera] for f in frames if f.camera in self._last_job]
        self._jobs.append(job := self._pool.submit(self._work, frames, moving, earlier))
        self._last_job.update((frame.camera, job) for frame in frames)

    def results(self, everything: bool = False) -> Iterator[Percept]:
        """What is ready. Waits while the threads are full, or for `everything`."""
        while self._jobs and (
            everything or self._jobs[0].done() or len(self._jobs) >= self._capacity
        ):
            yield from self._jobs.popleft().result()

    # The rest is for when no frame is on its way through.

    def add(self, name: str, camera: Camera) -> None:
        self._views[name] = _View(camera)

    def remove(self, name: str) -> TrackerStep:
        """End a camera's tracks."""
        self._last_job.pop(name, None)
        return self._views.pop(name).tracker.reset()

    def use(self, encoder: Encoder) -> None:
        self._encoder = encoder
        for view in self._views.values():
            view.tracker.forget_looks()

    def close(self) -> None:
        self._pool.shutdown()

    def _work(
        self, frames: list[Frame], moving: list[bool], earlier: list[Future[list[Percept]]]
    ) -> list[Percept]:
        found = iter(
            self._detector.detect([f.picture_rgb for f, m in zip(frames, moving, strict=True) if m])
        )
        for job in earlier:
            job.result()
        return [
            self._views[frame.camera].follow(frame, next(found) if moved else None, self._encoder)
            for frame, moved in zip(frames, moving, strict=True)
        ]
