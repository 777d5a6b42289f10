"""The main job: cameras in, linked people out."""

import json
import logging
import math
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from streamreid.config import Config
from streamreid.detection import open_detector
from streamreid.errors import InputError
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.linker import Linker
from streamreid.gallery.records import Begin
from streamreid.hashing import text_id
from streamreid.output.annotate import LiveAnnotator, annotate_recording
from streamreid.pipeline.feeds import LiveFeed, RecordedFeed, open_feed
from streamreid.pipeline.lane import Lane
from streamreid.pipeline.parts import link_settings, open_encoder, space_of
from streamreid.pipeline.perception import Percept, Perception
from streamreid.pipeline.recorder import Recorder
from streamreid.pipeline.schedule import set_starts
from streamreid.pipeline.status import CameraStatus, CameraTotals, Summary
from streamreid.pipeline.tracklets import TrackletBuilder
from streamreid.pipeline.uplink import Uplink
from streamreid.runtime import resolve_device
from streamreid.store import open_store
from streamreid.video.recording import Recording

LINK_EVERY_S = 1.0  # on the cameras' clock
PROGRESS_EVERY_S = 0.25
log = logging.getLogger(__name__)

Progress = Callable[[list[CameraStatus]], None]


def run(
    config: Config,
    out: Path | str | None = None,
    *,
    duration_s: float | None = None,
    video: bool = False,
    report: bool = False,
    stop: threading.Event | None = None,
    progress: Progress | None = None,
) -> Summary:
    """Follow people through the cameras until they end, the time is up or `stop` is set."""
    began = time.perf_counter()
    if (video or report) and out is None:
        raise InputError("--video and --report need --out DIR to write into")
    if duration_s is not None and not duration_s > 0:
        raise InputError("duration: must be above 0")
    folder = None if out is None else Path(out)
    feed = open_feed(config)
    with closing(open_store(config.data_dir, config.redis_url)) as store:
        worker = Worker(config, feed, Gallery(store), folder, video)
        started, cpu_started = time.perf_counter(), time.process_time()
        worker.work(duration_s, stop or threading.Event(), progress or (lambda statuses: None))
        people = set().union(*(lane.people() for lane in worker.lanes))
        summary = Summary(
            seconds=time.perf_counter() - started,
            cpu_seconds=time.process_time() - cpu_started,
            startup_seconds=started - began,
            people=len(people),
            cameras={
                (s := lane.status()).name: CameraTotals(s.frames, s.analysed, s.reconnects)
                for lane in worker.lanes
            },
        )
        if folder:
            (folder / "summary.json").write_text(json.dumps(asdict(summary), indent=2) + "\n")
        if folder and report:
            from streamreid.output.report import write_report

            write_report(folder / "report.html", worker.gallery, people, list(config.cameras))
        for lane in worker.lanes:
            if folder and video and isinstance(lane.reader, Recording) and lane.recorder:
                annotate_recording(lane.reader, lane.recorder.paths, _video_path(folder, lane))
    return summary


def _video_path(folder: Path, lane: Lane) -> Path:
    return folder / f"{lane.reader.camera}.annotated.mp4"


class Worker:
    def __init__(
        self,
        config: Config,
        feed: RecordedFeed | LiveFeed,
        gallery: Gallery,
        folder: Path | None,
        video: bool,
    ) -> None:
        self.gallery, self._feed, self._folder = gallery, feed, folder
        gallery.refresh()
        if isinstance(feed, RecordedFeed):
            set_starts(feed.readers, config.cameras, gallery, time.time())
        if folder:
            (folder / "live").mkdir(parents=True, exist_ok=True)
        encoder = open_encoder(config)
        detector = open_detector(config.detector, config.device, config.detector_size)
        space = space_of(encoder, config)
        self._perception = Perception(config.cameras, detector, encoder, feed.live)
        method = (
            version("streamreid"),
            resolve_device(config.device),
            detector.name,
            config.detector_size,
            config.rate_hz,
            space.id,
        )
        self._lanes: dict[str, Lane] = {}
        runs, starts = {}, {}
        for name, reader in feed.readers.items():
            run = uuid.uuid4().hex[:12]
            if isinstance(reader, Recording):
                # The same recording, analysed the same way, gives the same tracklet keys.
                settings = (method, reader.start, reader.fps, config.cameras[name].ignore)
                run = runs[name] = f"{reader.id}.{text_id(repr(settings))}"
                starts[name] = reader.start
                detector.detect([reader.first_picture])  # compiles it for this size
            lane = self._lanes[name] = Lane(
                reader, TrackletBuilder(name, run, space.id, config.pooling), gallery
            )
            lane.recorder = Recorder(name) if folder else None
            if folder and video and feed.live:
                lane.annotator = LiveAnnotator(_video_path(folder, lane), config.rate_hz)
        encoder.warm_up()
        self._uplink = Uplink(Linker(gallery, link_settings(config)), Begin(space, runs, starts))
        self._linked_at = self._clock = -math.inf

    @property
    def lanes(self) -> list[Lane]:
        return list(self._lanes.values())

    def work(self, duration_s: float | None, stop: threading.Event, progress: Progress) -> None:
        feed, perception, shown_at = self._feed, self._perception, 0.0
        feed.start(duration_s)
        try:
            while not (feed.finished or stop.is_set()):
                if frames := feed.take(perception.batch_size, 0.01 if perception.busy else 0.1):
                    perception.submit(frames)
                for percept in perception.results():
                    self._add(percept)
                if feed.live:
                    self._tick(time.time())
                if time.monotonic() - shown_at > PROGRESS_EVERY_S:
                    shown_at = time.monotonic()
                    progress([lane.status() for lane in self.lanes])
        finally:  # whatever stopped us, what has been seen is kept
            feed.close()
            self._finish()
        statuses = [lane.status() for lane in self.lanes]
        progress(statuses)
        if feed.live and not stop.is_set() and not any(status.frames for status in statuses):
            raise InputError(
                "no frames came from " + "; ".join(f"{s.name}: {s.problem}" for s in statuses)
            )

    def _add(self, percept: Percept) -> None:
        self._lanes[percept.frame.camera].add(percept)
        if not self._feed.live:
            self._tick(percept.frame.time)

    def _tick(self, now: float) -> None:
        self._clock = now
        if abs(now - self._linked_at) >= LINK_EVERY_S - 1e-3:
            self._linked_at = now
            self._uplink.send([update for lane in self.lanes for update in lane.flush()])
            self._note_ids()

    def _note_ids(self) -> None:
        for lane in self.lanes:
            if lane.recorder:
                lane.recorder.note_ids(self._clock, lane.person_of)

    def _finish(self) -> None:
        for percept in self._perception.results(everything=True):
            self._add(percept)
        for name, step in self._perception.close().items():
            self._lanes[name].end(step)
        try:
            self._uplink.send([update for lane in self.lanes for update in lane.flush()])
            self._uplink.finish()
        finally:
            self._note_ids()
            for lane in self.lanes:
                if self._folder:
                    lane.save(self._folder)
                if lane.annotator:
                    lane.annotator.close()
