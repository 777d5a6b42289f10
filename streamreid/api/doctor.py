"""Checking that this machine and this config can do the job."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import av

from streamreid.config import Camera, Config
from streamreid.core.environment import usable_cores
from streamreid.core.errors import ModelError, StreamReidError
from streamreid.core.samples import sample_picture
from streamreid.gallery.gallery import Gallery
from streamreid.models.detectors import open_detector
from streamreid.models.selection import Models
from streamreid.runtime import resolve_device
from streamreid.store import open_store
from streamreid.video.live import CameraDownError, stream_frames
from streamreid.video.recording import Recording
from streamreid.worker.feeds import source_of

CODECS = ("h264", "hevc", "mjpeg", "mpeg4", "libx264")


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    ok: bool
    detail: str


def doctor(config: Config) -> Iterator[Check]:
    for check in (_device, _codecs, _store, _model, _detector):
        yield _attempt(check.__name__.lstrip("_"), partial(check, config))
    with ThreadPoolExecutor(32) as pool:
        probes = [partial(_camera, name, camera) for name, camera in config.cameras.items()]
        yield from pool.map(_attempt, [f"camera {name}" for name in config.cameras], probes)


def _attempt(name: str, check: Callable[[], str]) -> Check:
    try:
        return Check(name, True, check())
    except (StreamReidError, CameraDownError) as error:
        return Check(name, False, str(error))


def _device(config: Config) -> str:
    return f"{resolve_device(config.device)}, {usable_cores()} cores"


def _codecs(config: Config) -> str:
    if missing := [name for name in CODECS if name not in av.codecs_available]:
        raise StreamReidError(f"this PyAV lacks {', '.join(missing)}; install its wheel from PyPI")
    return f"{', '.join(CODECS)} (PyAV {av.__version__})"


def _store(config: Config) -> str:
    with closing(open_store(config.data_dir, config.redis_url)) as store:
        gallery = Gallery(store)
        gallery.refresh()
        return (
            f"{store.label}: {len(gallery.members)} people, {len(gallery.tracklets)} tracklets"
            + "".join(f"; it {risk}" for risk in store.risks())
        )


def _model(config: Config) -> str:
    with closing(open_store(config.data_dir, config.redis_url)) as store:
        gallery = Gallery(store)
        gallery.refresh()
        networks = Models(config, gallery).locate()
    encoder, _ = networks.open(config.device)
    encoder.warm_up()
    name = networks.promoted or networks.appearance
    beside = f"{networks.identity}, with " if networks.identity else ""
    return f"{beside}{name} ({encoder.model_id}, {encoder.info.architecture.backbone})"


def _detector(config: Config) -> str:
    detector = open_detector(config.detector, config.device, config.detector_size)
    picture = [sample_picture("bus.jpg")]
    detector.detect(picture)
    started = time.perf_counter()
    found = int((detector.detect(picture)[0].scores > 0.5).sum())
    if not found:
        raise ModelError(f"{detector.name} finds nobody in the sample picture")
    milliseconds = 1000 * (time.perf_counter() - started)
    return f"{detector.name}: {found} people in the sample picture, {milliseconds:.0f} ms"


def _camera(name: str, camera: Camera) -> str:
    source = source_of(camera)
    if isinstance(source, Path):
        recording = Recording(name, source, camera.fps)
        height, width = recording.first_picture.shape[:2]
        return f"{source}: {width}x{height}, {recording.fps:g} fps"
    try:
        with closing(stream_frames(source)) as frames:
            frame, _ = next(frames)
    except CameraDownError as error:
        raise CameraDownError(f"{source.label}: {error}") from None
    return f"{source.label}: {frame.width}x{frame.height}"
