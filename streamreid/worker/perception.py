"""Frames to tracker steps. Detection is batched across cameras; each then has its own thread."""

import itertools
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import cv2
import numpy as np

from streamreid.appearance.encoder import Encoder, FrameLooker
from streamreid.appearance.sampling import IdentitySampler
from streamreid.config import Camera
from streamreid.core.environment import usable_cores
from streamreid.core.observations import NOBODY, Detections, TrackerStep
from streamreid.detection import Detector
from streamreid.runtime import Array
from streamreid.tracking import Tracker
from streamreid.tracking.settings import TrackerSettings
from streamreid.video.frames import Frame

FRAMES_AHEAD = 12
# A detector that is small enough to run live scores people lower than those whose boxes come in
# files, and here the linker leaves a false track unnamed.
TRACKING = TrackerSettings(start_score=0.42)

Sighted = tuple[Array, Detections | None]  # a picture as uploaded, and its boxes if they are new


@dataclass(frozen=True, slots=True)
class FrameResult:
    frame: Frame
    step: TrackerStep
    new_view: bool  # after a reconnect or a change of size, no earlier track goes on


class _View:
    """One camera's state. Its frames pass through in order, one at a time."""

    def __init__(self, name: str, camera: Camera, encoder: Encoder) -> None:
        self.thread = ThreadPoolExecutor(1, f"tracker {name}")
        self._tracker = Tracker(TRACKING)
        self._zones = [np.array(zone, np.float32) for zone in camera.ignore]
        self._detections = NOBODY
        self._mirrored = itertools.cycle((False, True))
        self._geometry: tuple[int, ...] | None = None
        self._scene: int | None = None
        self.use(encoder)

    def use(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._sampler = IdentitySampler(encoder.identity.identify) if encoder.identity else None
        self._tracker.forget_looks()

    def is_new(self, frame: Frame) -> bool:
        known = self._scene
        self._scene = frame.scene
        return known != frame.scene

    def follow(self, frame: Frame, sighted: Sighted) -> FrameResult:
        picture, detections = sighted
        size_hw = frame.picture_rgb.shape[:2]
        geometry = (*size_hw, frame.connection)
        if new_view := self._geometry not in (None, geometry):
            ended = self._tracker.reset()
            if self._sampler:
                self._sampler.update(ended)
        self._geometry = geometry
        if detections is not None:
            self._detections = self._outside_zones(detections, size_hw)
        source_rgb = frame.picture_rgb if self._sampler else None
        looker = FrameLooker(self._encoder, picture, next(self._mirrored), source_rgb)
        step = self._tracker.update(self._detections, frame.time, looker, size_hw)
        return FrameResult(frame, self._sampler.update(step) if self._sampler else step, new_view)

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
    """Results come out in the order in which frames went in, so a run is repeatable.

    With live cameras, `wake` is set whenever a result is ready.
    """

    def __init__(
        self, detector: Detector, encoder: Encoder, wake: threading.Event | None = None
    ) -> None:
        cv2.setNumThreads(1)  # the frames are already spread over the cores
        self._detector = detector
        self._encoder = encoder
        self._wake = wake
        self._views: dict[str, _View] = {}
        threads = 2 if detector.backend.xp is not np else usable_cores()
        self._pool = ThreadPoolExecutor(threads, "detector")
        # A live frame that waits only grows old; a recording's keep the cores fed.
        self._capacity = detector.batch_size * (threads + 1) + (0 if wake else FRAMES_AHEAD)
        self._jobs: deque[Future[FrameResult]] = deque()

    @property
    def batch_size(self) -> int:
        return self._detector.batch_size

    def submit(self, frames: list[Frame]) -> None:
        views = [self._views[frame.camera] for frame in frames]
        new = [view.is_new(frame) for view, frame in zip(views, frames, strict=True)]
        batch = self._pool.submit(self._detect, frames, new)

        def follow(place: int) -> FrameResult:
            return views[place].follow(frames[place], batch.result()[place])

        for place, view in enumerate(views):
            self._jobs.append(job := view.thread.submit(follow, place))
            job.add_done_callback(self._on_result)

    def results(self, everything: bool = False) -> Iterator[FrameResult]:
        """What is ready. Waits until there is room for another batch, or for `everything`."""
        room = 0 if everything else self._capacity - self.batch_size
        while self._jobs and (len(self._jobs) > room or self._jobs[0].done()):
            yield self._jobs.popleft().result()

    # The rest is for when no frame is on its way through.

    def add(self, name: str, camera: Camera) -> None:
        self._views[name] = _View(name, camera, self._encoder)

    def remove(self, name: str) -> None:
        self._views.pop(name).thread.shutdown(cancel_futures=True)

    def use(self, encoder: Encoder) -> None:
        self._encoder = encoder
        for view in self._views.values():
            view.use(encoder)

    def close(self) -> None:
        for name in list(self._views):
            self.remove(name)
        self._pool.shutdown()

    def _on_result(self, job: object) -> None:
        if self._wake:
            self._wake.set()

    def _detect(self, frames: list[Frame], new: list[bool]) -> list[Sighted]:
        backend, pictures = self._detector.backend, [frame.picture_rgb for frame in frames]
        uploaded = list(map(backend.upload, pictures))
        found = iter(self._detector.detect_uploaded(list(itertools.compress(uploaded, new))))
        # A user's own ONNX model stays on the CPU beside a detector on a GPU.
        for_crops = uploaded if self._encoder.backend == backend else pictures
        return [(p, next(found) if n else None) for p, n in zip(for_crops, new, strict=True)]
