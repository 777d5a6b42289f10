"""The worker for recordings. Its linker runs in step with them, so a run is repeatable."""

import itertools
import logging
import threading
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from msgspec.structs import replace

from streamreid.config import Config
from streamreid.core.errors import StoreError
from streamreid.core.hashing import text_id
from streamreid.gallery.analyses import Analysis
from streamreid.gallery.entries import Begin, Update
from streamreid.gallery.gallery import Gallery
from streamreid.models.detectors import choose_detector
from streamreid.runtime import resolve_device
from streamreid.worker.feeds import RecordedFeed
from streamreid.worker.playback import Playback, SharedPlayback
from streamreid.worker.rerun import Rerun, identify
from streamreid.worker.schedule import set_starts
from streamreid.worker.shares import shares
from streamreid.worker.worker import Progress, Worker

log = logging.getLogger(__name__)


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
        copies = {}
        for name, reader in feed.readers.items():
            reader.id, copies[name] = identify(gallery, reader)
        set_starts(feed.readers, config.cameras, gallery, gallery.store.time())
        config = config.model_copy(update={"detector": choose_detector(config.detector)})
        # Two processes beat two threads even on two cores, and memory is not tied up for long.
        parts = shares(config, at_least=2) if spread else []
        self._playback = (
            SharedPlayback(config, feed, self._networks, parts)
            if len(parts) > 1
            else Playback(config, feed, self._networks)
        )
        how = version("streamreid"), resolve_device(config.device), self._playback.detector_name
        method = *how, config.detector_size, config.rate_hz, self._space.id
        self._analyses = {}
        for name, reader in feed.readers.items():
            camera = config.cameras[name]
            # The same file, analysed the same way, gives the same tracklet keys.
            settings = (method, reader.start, reader.fps, camera.ignore, copies[name][-1].file)
            run = f"{reader.id}.{text_id(repr(settings))}"
            self._analyses[name] = Analysis(run, reader.fps, bool(camera.fps), copies[name])
        self._starts = {name: reader.start for name, reader in feed.readers.items()}
        self._rerun = Rerun(gallery, self._analyses, self._starts)
        self._times: dict[str, float] = {}  # of each camera's latest frame
        self._read_whole = False
        for name, reader in feed.readers.items():
            self._add_state(reader, self._analyses[name].run).stand_ins = self._rerun.stand_ins

    @property
    def cpu_seconds_elsewhere(self) -> float:
        return self._playback.cpu_seconds if isinstance(self._playback, SharedPlayback) else 0.0

    def close(self) -> None:
        self._playback.close()

    def people(self) -> set[int]:
        stand_ins = filter(None, map(self.gallery.tracklets.get, self._rerun.stand_ins.values()))
        return super().people() | {t.person for t in stand_ins if t.person}

    def _with_recordings(self, begin: Begin) -> Begin:
        analyses = {n: a for n, a in self._analyses.items() if n not in self._rerun.cameras}
        runs = {name: analysis.run for name, analysis in analyses.items()}
        return replace(begin, runs=runs, starts=self._starts, analyses=analyses)

    def _send(self, updates: list[Update]) -> None:
        updates = self._rerun.hold(updates)
        if (
            self._rerun.cameras
            and self._publisher.connected
            and self._rerun.has_passed(self._times)
        ):
            with suppress(StoreError):  # the next send tries again
                updates += self._replace_results()
        super()._send(updates)

    def _sign_off(self) -> None:
        if self._rerun.cameras and self._rerun.covers(self._times, self._read_whole):
            super()._send(self._replace_results())
        if self._rerun.cameras:
            log.warning(
                "An earlier run covered more of %s, so the gallery keeps those results",
                ", ".join(self._rerun.cameras),
            )
        super()._sign_off()

    def _replace_results(self) -> list[Update]:
        self._publisher.replace_results(self._rerun.entry())
        return self._rerun.end()

    def _perceive(
        self, duration_s: float | None, stop: threading.Event, progress: Progress
    ) -> None:
        results = self._playback.results(duration_s)
        # All frames of one moment are linked together, so the cameras' order changes nothing.
        for time, moment in itertools.groupby(results, lambda result: result.frame.time):
            for result in moment:
                self.states[result.frame.camera].add(result)
                self._times[result.frame.camera] = time
            self._tick(time)
            self._report(progress)
            if stop.is_set():
                return
        self._read_whole = duration_s is None
