"""The main job in one process: cameras in, linked people out."""

import json
import logging
import threading
import time
from contextlib import ExitStack, closing
from dataclasses import asdict
from pathlib import Path

from streamreid.alerts.dispatcher import deliveries
from streamreid.config import Config
from streamreid.core.errors import StoreDownError
from streamreid.core.hashing import text_id
from streamreid.gallery.gallery import Gallery
from streamreid.output.annotate import annotate_recording
from streamreid.status import CameraTotals, Summary
from streamreid.store import open_store
from streamreid.store.spool import Spool
from streamreid.video.recording import Recording
from streamreid.worker.feeds import LiveFeed, open_feed
from streamreid.worker.last_models import keep_models, recall_models
from streamreid.worker.live_worker import LiveWorker, NewCameras
from streamreid.worker.recorded_worker import RecordedWorker
from streamreid.worker.worker import Progress, Worker

log = logging.getLogger(__name__)


def run_here(
    config: Config,
    out: Path | str | None = None,
    *,
    duration_s: float | None = None,
    video: bool = False,
    report: bool = False,
    stop: threading.Event,
    progress: Progress,
    new_cameras: NewCameras | None,
    spread: bool = False,
) -> Summary:
    began = time.perf_counter()
    folder = None if out is None else Path(out)
    feed = open_feed(config)
    with ExitStack() as stack:
        live = isinstance(feed, LiveFeed)  # what a camera shows cannot wait for the store
        store = stack.enter_context(closing(open_store(config.data_dir, config.redis_url, live)))
        spool_path = config.data_dir / f"spool-{text_id(store.label)}.sqlite"
        spool = stack.enter_context(closing(Spool(spool_path)))
        gallery = Gallery(store)
        models_path = spool_path.with_suffix(".models")
        try:
            gallery.refresh()
        except StoreDownError:
            if not live:
                raise
            recall_models(gallery, models_path)
        stack.callback(keep_models, gallery, models_path)

        def on_contact() -> None:
            for risk in store.risks():
                log.warning("%s %s", store.label, risk)
            keep_models(gallery, models_path)
            stack.enter_context(deliveries(gallery, config.alerts))

        if folder:
            folder.mkdir(0o700, parents=True, exist_ok=True)
            (folder / "live").mkdir(0o700, exist_ok=True)
        worker = (
            LiveWorker(config, feed, gallery, folder, video, new_cameras)
            if isinstance(feed, LiveFeed)
            else RecordedWorker(config, feed, gallery, folder, video, spread)
        )
        stack.callback(worker.close)
        worker.connect(spool, on_contact)
        started, cpu_started = time.perf_counter(), time.process_time()
        worker.work(duration_s, stop, progress)
        summary = Summary(
            seconds=time.perf_counter() - started,
            cpu_seconds=time.process_time() - cpu_started + worker.cpu_seconds_elsewhere,
            startup_seconds=started - began,
            people=len(worker.people()),
            cameras={
                name: CameraTotals(
                    state.reader.frames_read, state.analysed, state.status().reconnects
                )
                for name, state in worker.states.items()
            },
        )
        if folder:
            _write_results(worker, summary, folder, report)
    return summary


def _write_results(worker: Worker, summary: Summary, folder: Path, report: bool) -> None:
    (folder / "summary.json").write_text(json.dumps(asdict(summary), indent=2) + "\n")
    if report:
        from streamreid.output.report import write_report

        write_report(folder / "report.html", worker.gallery, worker.people(), list(worker.states))
    for name, state in worker.states.items():
        path = worker.video_path(name)
        if path and isinstance(state.reader, Recording) and state.recorder:
            annotate_recording(state.reader, state.recorder.paths, path)
