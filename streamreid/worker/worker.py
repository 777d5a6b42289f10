"""One process's share of the main job: what workers for recordings and live cameras both do."""

import functools
import math
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from streamreid.config import Config
from streamreid.core.errors import StoreFullError
from streamreid.gallery.entries import Begin, Update
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.records import encode
from streamreid.linking.linker import Linker
from streamreid.models.detectors import choose_detector
from streamreid.models.reembedding import Reembedder
from streamreid.models.selection import Models
from streamreid.output.live_recorder import LiveRecorder
from streamreid.output.recorder import Recorder
from streamreid.status import CameraStatus
from streamreid.store.spool import Spool
from streamreid.tracking.tracklets import TrackletBuilder
from streamreid.video.live import LiveCamera
from streamreid.video.recording import Recording
from streamreid.worker.camera_state import CameraState
from streamreid.worker.publisher import Publisher

LINK_EVERY_S = 1.0  # on the cameras' clock
PROGRESS_EVERY_S = 0.25

Progress = Callable[[list[CameraStatus]], None]


class Worker(ABC):
    """Call `connect`, `work` and `close`, in that order."""

    def __init__(self, config: Config, gallery: Gallery, folder: Path | None, video: bool) -> None:
        self.gallery, self.states = gallery, dict[str, CameraState]()
        self._config, self._folder, self._video = config, folder, video
        if config.detector:  # a mistake in it is told before the models take their time
            choose_detector(config.detector)
        self._networks = Models(config, gallery).locate()
        self._encoder, self._space = self._networks.open(config.device)
        self._linked_at = self._clock = self._shown_at = self._sent_at = -math.inf

    @property
    def cpu_seconds_elsewhere(self) -> float:
        return 0.0

    def connect(self, spool: Spool, on_contact: Callable[[], None]) -> None:
        """`on_contact` is called once, with the gallery read, when the store first answers."""
        gallery = self.gallery
        once = functools.cache(on_contact)

        def prepare(begin: Begin) -> Begin:
            gallery.refresh()
            once()
            reembedder = Reembedder(gallery, self._encoder, self._space)
            policy = self._config.policy(gallery.policy)
            with suppress(StoreFullError):
                for entries in (reembedder.watches(), reembedder.tracklets(policy.window_s)):
                    for entry in entries:
                        gallery.store.append([encode(entry)])
            # A worker that started without the store may not be running the gallery's model yet.
            choice = Models(self._config, gallery).remembered or begin.space.choice
            return replace(begin, space=replace(begin.space, choice=choice), policy=policy)

        begin = self._with_recordings(Begin(self._space))
        self._publisher = Publisher(Linker(gallery), begin, spool, prepare)

    def work(self, duration_s: float | None, stop: threading.Event, progress: Progress) -> None:
        try:
            self._perceive(duration_s, stop, progress)
        finally:  # whatever stopped us, what has been seen is kept
            self._finish()
        progress([state.status() for state in self.states.values()])

    @abstractmethod
    def close(self) -> None: ...

    def people(self) -> set[int]:
        own = {(name, state.builder.run) for name, state in self.states.items()}
        tracklets = self.gallery.tracklets.values()
        return {t.person for t in tracklets if t.person and (t.camera, t.run) in own}

    def video_path(self, camera: str) -> Path | None:
        return self._folder / f"{camera}.annotated.mp4" if self._folder and self._video else None

    @abstractmethod
    def _perceive(
        self, duration_s: float | None, stop: threading.Event, progress: Progress
    ) -> None:
        """Feed the cameras' states, calling `_tick` and `_report` often."""

    def _with_recordings(self, begin: Begin) -> Begin:
        return begin

    def _add_state(self, reader: Recording | LiveCamera, run: str) -> CameraState:
        name, config = reader.camera, self._config
        builder = TrackletBuilder(name, run, self._space.id, self._encoder.pooling, config.harvests)
        state = self.states[name] = CameraState(reader, builder, self.gallery)
        if self._folder:
            recorded = isinstance(reader, Recording)
            state.recorder = Recorder(name) if recorded else LiveRecorder(name, self._folder)
        return state

    def _report(self, progress: Progress) -> None:
        if time.monotonic() - self._shown_at > PROGRESS_EVERY_S:
            self._shown_at = time.monotonic()
            progress(self._show())

    def _show(self) -> list[CameraStatus]:
        return [state.status() for state in self.states.values()]

    def _tick(self, now: float) -> None:
        self._clock = now
        if abs(now - self._linked_at) >= LINK_EVERY_S - 1e-3:
            self._linked_at = now
            updates, idle_s = self._flush(), time.monotonic() - self._sent_at
            if updates or idle_s > PROGRESS_EVERY_S:  # an empty one lets the linker see to commands
                self._sent_at = time.monotonic()
                self._send(updates)
            self._note_ids()

    def _flush(self) -> list[Update]:
        return [update for state in self.states.values() for update in state.flush()]

    def _send(self, updates: list[Update]) -> None:
        self._publisher.send(updates)

    def _sign_off(self) -> None:
        self._publisher.finish()

    def _note_ids(self) -> None:
        for state in self.states.values():
            if state.recorder:
                state.recorder.note_ids(self._clock, state.person_of)

    def _finish(self) -> None:
        for state in self.states.values():
            state.end()
        try:
            self._send(self._flush())
            self._sign_off()
        finally:
            self._note_ids()
            for state in self.states.values():
                state.save(self._folder)
