"""The footage in ../shared as the linker meets it: perturbed, perceived once, and cached."""

import functools
import os
import pickle
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import streamreid  # isort: skip  (it limits BLAS threads, so it comes before NumPy)

import av
import numpy as np

from streamreid.appearance.encoder import Encoder
from streamreid.core.environment import cache_dir
from streamreid.core.files import replacing
from streamreid.gallery.records import EmbeddingSpace
from streamreid.models.detectors import open_detector
from streamreid.models.selection import open_model
from streamreid.tracking.mot_files import read_rows
from streamreid.video.frames import Frame
from streamreid.video.motion_gate import FrameSampler, MotionGate
from streamreid.video.recording import Recording
from streamreid.worker.perception import FrameResult, Perception

SHARED = Path(__file__).resolve().parents[2] / "shared"
os.environ.setdefault("STREAMREID_MODELS", str(SHARED / "weights" / "peers"))
CACHE = cache_dir() / "accuracy"
APART_S = 300
MODELS = {"default": "intel-0277", "shipped": "shipped"}


@dataclass(frozen=True)
class Perturbation:
    name: str
    offset_s: float = 0.0
    mirrored: bool = False
    reversed: bool = False
    rate_hz: float = 5.0


PERTURBATIONS = (
    Perturbation("plain"),
    Perturbation("reversed", reversed=True),
    Perturbation("mirrored", offset_s=0.07, mirrored=True),
    Perturbation("mirrored-reversed", offset_s=0.07, mirrored=True, reversed=True),
    Perturbation("slower", offset_s=1.03, rate_hz=4.0),
)


@dataclass(frozen=True)
class Clip:
    """A video below ../shared/data/footage, or a share of one."""

    video: str
    part: tuple[float, float] = (0, 1)

    @property
    def path(self) -> Path:
        return SHARED / "data" / "footage" / self.video

    @property
    def place(self) -> str:
        return self.path.parent.name

    @property
    def camera(self) -> str:
        return f"{self.place}-{self.path.stem}"


@dataclass(frozen=True)
class Scene:
    name: str
    clips: tuple[Clip, ...]
    apart_s: float = 0.0  # between the starts of the clips
    partial: bool = False  # the truth leaves people out

    @property
    def group(self) -> str:
        """Scenes that show the same people are left out of a fit together."""
        return self.name.partition(",")[0]

    @property
    def places(self) -> set[str]:
        return {clip.place for clip in self.clips}


TERRACE = Clip("terrace/c0.mp4"), Clip("terrace/c1.mp4")
CORRIDORS = tuple(Clip(f"corridors/cam{number}.mp4") for number in (1, 3, 4))
HALVES = Clip("terrace/c0.mp4", (0, 0.5)), Clip("terrace/c1.mp4", (0.5, 1))
MALL, STREET, OFFICE = (Clip(f"{name}/{name}.mp4") for name in ("mall", "street", "office"))
CAVIAR, CAMPUS = Clip("caviar/corridor.mpg"), Clip("campus/c0.mp4")
SCENES = (
    Scene("terrace", TERRACE),
    Scene("terrace, halves apart", HALVES, APART_S),
    Scene("corridors", CORRIDORS, partial=True),
    Scene("corridors, apart", CORRIDORS, APART_S, partial=True),
    Scene("mall", (MALL,)),
    Scene("street", (STREET,)),
    Scene("office", (OFFICE,)),
    Scene("strangers", (TERRACE[0], MALL, STREET, CORRIDORS[2], CAVIAR, OFFICE, CAMPUS), APART_S),
    Scene(
        "strangers, other cameras",
        (OFFICE, CORRIDORS[0], CAMPUS, STREET, TERRACE[1], CAVIAR, MALL),
        APART_S,
    ),
)
MARKET = Scene("market", ())  # tracklets of stills, not video


@dataclass(frozen=True)
class Perceived:
    results: list[FrameResult]  # their pictures have a size, and no pixels
    truth: np.ndarray  # MOTChallenge rows, perturbed as the video was; none if it has no truth


def cached(name: str, make: Callable[[], object]) -> object:
    """What `make` gave the first time. Delete the file to have it made again."""
    path = CACHE / f"{name}.pickle"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        value = make()
        with replacing(path) as partial:
            partial.write_bytes(pickle.dumps(value))
    return pickle.loads(path.read_bytes())


def cache_name(clip: Clip, perturbation: Perturbation) -> str:
    space = model_named("default")[1]
    return "{}/{}-{}-{}-{}".format(space.id, clip.camera, *clip.part, perturbation.name)


@functools.cache
class CachingDetector:
    """Knows a picture by its checksum, so that perturbations share the frames that they can."""

    def __init__(self) -> None:
        self._detector = open_detector(str(SHARED / "weights" / "yolo26n.pt"))
        self.batch_size = self._detector.batch_size
        self.backend = self._detector.backend

    def detect_uploaded(self, pictures_rgb: list[np.ndarray]) -> list:
        return [
            cached(
                f"detections/{self._detector.name}/{zlib.crc32(picture)}-{zlib.adler32(picture)}",
                lambda picture=picture: self._detector.detect_uploaded([picture])[0],
            )
            for picture in pictures_rgb
        ]


@functools.cache
def model_named(name: str) -> tuple[Encoder, EmbeddingSpace]:
    return open_model(streamreid.Config(model=MODELS[name]))


def perceive(clip: Clip, perturbation: Perturbation) -> Perceived:
    """Run the detector, the tracker and the default model's networks over a perturbed clip."""
    frames, truth = _perturbed(clip, perturbation)
    results = []
    with closing(Perception(CachingDetector(), model_named("default")[0])) as perception:
        perception.add(clip.camera, streamreid.Camera(source=str(clip.path)))
        for frame in _gated(frames):
            perception.submit([frame])
            results += perception.results()
        results += perception.results(everything=True)
    empty = np.empty((*frames[0].picture_rgb.shape[:2], 0), np.uint8)
    light = [replace(r, frame=replace(r.frame, picture_rgb=empty)) for r in results]
    return Perceived(light, truth)


def _perturbed(clip: Clip, perturbation: Perturbation) -> tuple[list[Frame], np.ndarray]:
    recording = Recording(clip.camera, clip.path)
    first_s, last_s = (share * recording.length_s for share in clip.part)
    sampler = FrameSampler(perturbation.rate_hz)
    frames = [
        replace(frame, time=frame.time - first_s)
        for frame in recording.frames(duration_s=last_s if clip.part[1] < 1 else None)
        if frame.time >= first_s + perturbation.offset_s and sampler.takes(frame.time)
    ]
    labels = clip.path.with_suffix(".txt")
    truth = read_rows(labels) if labels.exists() else np.empty((0, 7))
    truth = truth[(truth[:, 0] >= frames[0].number) & (truth[:, 0] <= frames[-1].number)]
    if perturbation.mirrored:
        frames = [replace(f, picture_rgb=f.picture_rgb[:, ::-1].copy()) for f in frames]
        truth[:, 2] = frames[0].picture_rgb.shape[1] - truth[:, 2] - truth[:, 4]
    if perturbation.reversed:
        last = frames[-1]
        frames = [
            replace(frame, number=last.number + 1 - frame.number, time=last.time - frame.time)
            for frame in reversed(frames)
        ]
        truth[:, 0] = last.number + 1 - truth[:, 0]
    return frames, truth


def _gated(frames: list[Frame]) -> Iterator[Frame]:
    gate = MotionGate(1)
    for frame in frames:
        if gate.passes(av.VideoFrame.from_ndarray(frame.picture_rgb, "rgb24"), frame.time):
            yield replace(frame, scene=gate.scene)
