"""The main job, in as many processes as suit it."""

import threading
import time
from contextlib import nullcontext, suppress
from pathlib import Path

from streamreid.api.lookup import Lookup
from streamreid.cluster.launchers import local_launchers, output_aside, ray_launchers
from streamreid.cluster.supervisor import supervise
from streamreid.config import Config
from streamreid.core.errors import InputError, StoreDownError
from streamreid.models.choices import SHIPPED
from streamreid.status import Summary
from streamreid.worker.feeds import source_of
from streamreid.worker.job import run_here
from streamreid.worker.live_worker import NewCameras
from streamreid.worker.worker import Progress

__all__ = ["Progress", "run"]


def run(
    config: Config,
    out: Path | str | None = None,
    *,
    duration_s: float | None = None,
    video: bool = False,
    report: bool = False,
    stop: threading.Event | None = None,
    progress: Progress | None = None,
    new_cameras: NewCameras | None = None,
    spread: bool = False,
    ray: str | None = None,
) -> Summary:
    """Follow people through the cameras until they end, the time is up or `stop` is set.

    A live run asks `new_cameras` now and then, and changes over to any that it gives. With
    `spread` it may use several processes, which import the main module again; with `ray`, the
    cluster at that address.
    """
    if (video or report) and out is None:
        raise InputError("--video and --report need --out DIR to write into")
    if duration_s is not None and not duration_s > 0:
        raise InputError("duration: must be above 0")
    stop, progress = stop or threading.Event(), progress or (lambda statuses: None)
    sources = [source_of(camera) for camera in config.cameras.values()]
    shareable = sources and out is None and not any(isinstance(s, Path) for s in sources)
    if ray and not shareable:
        raise InputError("--ray takes live cameras, and no --out")
    local = local_launchers(config) if spread and shareable and not ray else []
    if not ray and len(local) < 2:
        return run_here(
            config,
            out,
            duration_s=duration_s,
            video=video,
            report=report,
            stop=stop,
            progress=progress,
            new_cameras=new_cameras,
            spread=spread,
        )
    if not (ray or config.model):
        config = _with_stand_in(config)
    with (
        output_aside(),
        ray_launchers(ray, config) if ray else nullcontext(local) as launchers,
    ):
        began = time.perf_counter()
        parts = supervise(config, launchers, duration_s, stop, progress, new_cameras)
        with Lookup(config) as lookup:
            people = lookup.people(since=lookup.store.time() - (time.perf_counter() - began))
        startup_s = min((part.startup_seconds for part in parts), default=0.0)
        return Summary(
            seconds=time.perf_counter() - began - startup_s,
            cpu_seconds=sum(part.cpu_seconds for part in parts),
            startup_seconds=startup_s,
            people=len(people),
            cameras={name: totals for part in parts for name, totals in part.cameras.items()},
        )


def _with_stand_in(config: Config) -> Config:
    """If the default's weights cannot be had, say so once, and let no process try again."""
    with suppress(StoreDownError), Lookup(config) as lookup, lookup.reading():
        models = lookup.shared.models
        if not models.remembered and models.locate().choice.model == SHIPPED:
            return config.model_copy(update={"model": SHIPPED})
    return config
