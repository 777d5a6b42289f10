"""What is stored, and what passes through the log. Both are MessagePack."""

from typing import Any, TypeVar

import msgspec
import numpy as np

from streamreid.arrays import Floats
from streamreid.calibration import Calibration
from streamreid.errors import StoreError

FORMAT_VERSION = 1
T = TypeVar("T")


class Record(msgspec.Struct, frozen=True, gc=False, omit_defaults=True):
    pass


class Space(Record, frozen=True):
    """Descriptors can be compared only within one model, kind of descriptor and pooling."""

    id: str
    calibration: Calibration
    attribute_names: tuple[str, ...]


class Tracklet(Record, frozen=True):
    """One person, followed without doubt in one camera."""

    camera: str
    run: str
    track: int
    sequence: int  # a later update of the same tracklet replaces an earlier one
    start: float
    end: float
    closed: bool
    space: str
    weight: float  # the summed quality of the crops behind the descriptor
    descriptor_f16: bytes
    attributes_f16: bytes  # mean logits
    path_f32: bytes = b""
    aspect: float = 0.0  # the picture's width over its height
    person: int | None = None  # None until there is enough to go on
    founded: int | None = None  # the person id that was made for this tracklet
    stored_at: float = 0.0

    @property
    def key(self) -> str:
        return tracklet_key(self.camera, self.run, self.track)

    @property
    def recording(self) -> str:
        """Empty for a live camera."""
        return self.run.rpartition(".")[0]

    @property
    def descriptor(self) -> Floats:
        return np.frombuffer(self.descriptor_f16, "<f2").astype(np.float32)

    @property
    def attributes(self) -> Floats:
        return np.frombuffer(self.attributes_f16, "<f2").astype(np.float32)

    @property
    def path(self) -> Floats:
        """(N, 5): seconds since `start`, then an xyxy box in heights of the picture."""
        return np.frombuffer(self.path_f32, "<f4").reshape(-1, 5)


class Update(Record, frozen=True, tag=True):
    """A worker's latest word on a tracklet."""

    tracklet: Tracklet
    thumbnail_jpeg: bytes | None = None  # None keeps the stored one


class Begin(Record, frozen=True, tag=True):
    """A worker's first entry. `runs` maps each camera that shows a recording to its run."""

    space: Space
    runs: dict[str, str] = {}
    starts: dict[str, float] = {}


class Finish(Record, frozen=True, tag=True):
    """A worker's last entry: no more evidence is coming, so look over the recent links again."""


class Head(Record, frozen=True):
    format_version: int = 0
    next_person: int = 1


Entry = Update | Begin | Finish
encode = msgspec.msgpack.Encoder().encode
_decoders: dict[Any, msgspec.msgpack.Decoder[Any]] = {}


def decode(data: bytes, kind: type[T] | Any) -> T:
    if kind not in _decoders:
        _decoders[kind] = msgspec.msgpack.Decoder(kind)
    try:
        value: T = _decoders[kind].decode(data)
    except msgspec.DecodeError as error:
        raise StoreError(f"the gallery holds something unreadable: {error}") from error
    return value


def tracklet_key(camera: str, run: str, track: int) -> str:
    return f"{camera}/{run}/{track}"


def recording_key(camera: str, run: str) -> str:
    """A recording's run is "<content>.<settings>"; a live camera's has no dot."""
    return f"{camera}/{run.partition('.')[0]}"


def pack(vector: Floats, dtype: str = "<f2") -> bytes:
    return vector.astype(dtype).tobytes()
