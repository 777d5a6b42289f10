"""The worker for recordings. Its linker runs in step with them, so a run is repeatable."""

import threading
from importlib.metadata import version
from pathlib import Path

from streamreid.config import Config
from streamreid.core.hashing import text_id
from streamreid.gallery.gallery import Gallery
from streamreid.models.detectors import choose_detector
from streamreid.runtime import resolve_device
from streamreid.worker.feeds import RecordedFeed
from streamreid.worker.playback import Playback, SharedPlayback
from streamreid.worker.schedule import set_starts
from streamreid.worker.shares import shares
from streamreid.worker.worker import Progress, Worker


class RecordedWorker(Worker):
    def __init__(
        self,
        config: Config,
        feed: RecordedFeed,
        gallery: Gallery,
        folder: Path | None,
        video: bool,
        spread: bool,
    ) -> None:
        super().__init__(config, gallery, folder, video)
        set_starts(feed.readers, config.cameras, gallery, gallery.store.time())
        config = config.model_copy(update={"detector": choose_detector(config.detector)})
        # Two processes beat two threads even on two cores, and memory is not tied up for long.
        parts, model = shares(config, at_least=2) if spread else [], self._models.file(self._model)
        self._playback = (
            SharedPlayback(config, feed, model, parts)
            if len(parts) > 1
            else Playback(config, feed, model)
        )
        how = version("streamreid"), resolve_device(config.device), self._playback.detector_name
        method = *how, config.detector_size, config.rate_hz, self._space.id
        for name, reader in feed.readers.items():
            # The same recording, analysed the same way, gives the same tracklet keys.
            settings = (method, reader.start, reader.fps, config.cameras[name].ignore)
            self._add_state(reader, f"{reader.id}.{text_id(repr(settings))}")

    @property
    def cpu_seconds_elsewhere(self) -> float:
        return self._playback.cpu_seconds if isinstance(self._playback, SharedPlayback) else 0.0

    def close(self) -> None:
        self._playback.close()

    def _perceive(
        self, duration_s: float | None, stop: threading.Event, progress: Progress
    ) -> None:
        for result in self._playback.results(duration_s):
            self.states[result.frame.camera].add(result)
            self._tick(result.frame.time)
            self._report(progress)
            if stop.is_set():
                return
