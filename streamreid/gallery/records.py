"""What is stored about people, as MessagePack."""

from collections.abc import Iterable
from typing import Any, Literal

import msgspec
import numpy as np
from msgspec.structs import replace

from streamreid.core.arrays import Floats
from streamreid.core.calibration import Calibration
from streamreid.core.errors import StoreError

FORMAT_VERSION = 1


class Record(msgspec.Struct, frozen=True, gc=False, omit_defaults=True):
    """A stored value. Fields that have their defaults are left out."""


class ModelChoice(Record, frozen=True):
    """The model that a gallery describes people with, and how."""

    model: str  # a name or an absolute path; empty where only the file's id is known
    file_ids: tuple[str, ...] = ()  # of a path's files
    model_input: Literal["imagenet", "rgb255", "bgr255"] = "imagenet"
    attributes: bool | None = True  # None: there are none, though nobody asked for that
    descriptor: Literal["fused", "embedding", "attributes"] = "fused"
    pooling: Literal["avg", "max", "avg+max"] = "avg"

    @property
    def blob_keys(self) -> list[str]:
        """Where `model use` stores the files, for workers on other machines."""
        return [model_key(f"chosen/{file}") for file in self.file_ids]


class EmbeddingSpace(Record, frozen=True):
    """Descriptors can be compared only within one model, kind of descriptor and pooling."""

    id: str
    calibration: Calibration
    attribute_names: tuple[str, ...]
    family: str = ""  # "<model>-<descriptor>-<pooling>", in a space stored without a choice
    attribute_thresholds: tuple[float, ...] = ()  # the probability above which each one is shown
    choice: ModelChoice | None = None


class Spare(Record, frozen=True):
    """A tracklet's descriptor by another model."""

    descriptor_f16: bytes
    weight: float


class Suggestion(Record, frozen=True):
    """A link that was too doubtful to make."""

    tracklet: str  # the key of one of the other person's tracklets; it outlasts their id
    probability: float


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
    clock: int = 0  # goes up at each step of the clock; times on two clocks may overlap falsely
    inanimate: bool = False  # nothing in it has moved: it may be a poster or a mannequin

    # The linker's, as `LINKERS_FIELDS` lists them.
    person: int | None = None  # None until there is enough to go on
    probability: float | None = None  # that it shows its person; None if that was never weighed
    suggestion: Suggestion | None = None
    founded: int | None = None  # the person id that was made for this tracklet
    stored_at: float = 0.0
    spares: tuple[tuple[str, Spare], ...] = ()  # by space, the newest last
    # An operator said that tracklets with one number are one person; that n and -n are two.
    must_link: int = msgspec.field(default=0, name="bond")
    cannot_link: tuple[int, ...] = msgspec.field(default=(), name="rifts")
    held: bool = False  # its person does not expire
    held_as: int = 0  # the id that was put on hold, which tells two merged people's holds apart
    harvested_bytes: int = 0
    alerts: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        """Its name in the gallery, and its thumbnail's."""
        return tracklet_key(self.camera, self.run, self.track)

    @property
    def recording(self) -> str:
        """Empty for a live camera."""
        return self.run.rpartition(".")[0]

    @property
    def descriptor(self) -> Floats:
        """(D,), before centring."""
        return np.frombuffer(self.descriptor_f16, "<f2").astype(np.float32)

    @property
    def attributes(self) -> Floats:
        """Mean logits, in the order of its space's names."""
        return np.frombuffer(self.attributes_f16, "<f2").astype(np.float32)

    @property
    def path(self) -> Floats:
        """(N, 5): seconds since `start`, then an xyxy box in heights of the picture."""
        return np.frombuffer(self.path_f32, "<f4").reshape(-1, 5)

    def path_from(self, moment: float) -> Floats:
        """The path, with seconds since that moment."""
        return self.path + np.array([self.start - moment, 0, 0, 0, 0])

    def seen_in(self, space: str) -> "Tracklet | None":
        """The tracklet as that space describes it, if it does."""
        if space == self.space:
            return self
        if (spare := dict(self.spares).get(space)) is None:
            return None
        return replace(self, space=space, descriptor_f16=spare.descriptor_f16, weight=spare.weight)


# What a worker's update leaves as it is.
LINKERS_FIELDS = (
    "person",
    "probability",
    "suggestion",
    "founded",
    "stored_at",
    "spares",
    "must_link",
    "cannot_link",
    "held",
    "held_as",
    "harvested_bytes",
    "alerts",
)


class Head(Record, frozen=True):
    """The gallery's format and counters."""

    format_version: int = 0
    next_person: int = 1
    next_event: int = 1
    next_serial: int = 1  # for alerts, audit entries, must-links and cannot-links


class Link(Record, frozen=True):
    """The fields of a tracklet that a correction changes."""

    person: int
    must_link: int = 0
    cannot_link: tuple[int, ...] = ()
    probability: float | None = None
    suggestion: Suggestion | None = None


class Correction(Record, frozen=True):
    """What is needed to take back a confirmation, merge, split or rejection."""

    number: int
    time: float
    user: str
    description: str
    links: dict[str, Link]  # as they were before it, by tracklet
    merged: tuple[int, ...] = ()  # the ids that it made aliases


class AuditEntry(Record, frozen=True):
    """One thing that a user did."""

    time: float
    user: str
    action: str
    detail: str


class StoredModel(Record, frozen=True):
    """A model that adaptation made. Its file is a blob."""

    id: str
    base: str  # the configured model that it can stand in for
    parent: str  # the model that it was trained from
    passed: bool
    report: str
    added_at: float = 0.0


def model_key(model: str) -> str:
    """Names the blob of a stored model's file."""
    return f"/model/{model}"


encode = msgspec.msgpack.Encoder().encode
_decoders: dict[Any, msgspec.msgpack.Decoder[Any]] = {}


def decode(data: bytes, kind: Any) -> Any:
    """Read a stored value of this type, or raise `StoreError`."""
    if kind not in _decoders:
        _decoders[kind] = msgspec.msgpack.Decoder(kind)
    try:
        return _decoders[kind].decode(data)
    except msgspec.DecodeError as error:
        raise StoreError(f"the gallery holds something unreadable: {error}") from error


def seen_in(space: str, tracklets: Iterable[Tracklet]) -> list[Tracklet]:
    """Those of the tracklets that a space describes, as it does."""
    return [view for t in tracklets if (view := t if t.space == space else t.seen_in(space))]


def harvest_key(key: str) -> str:
    """A tracklet's own key names its thumbnail; this names its crops for training."""
    return f"/harvest/{key}"


def unreadable_key(name: str) -> str:
    """Names the bytes of a log entry that was set aside."""
    return f"/unreadable/{name}"


def tracklet_key(camera: str, run: str, track: int) -> str:
    """A tracklet's name in the gallery."""
    return f"{camera}/{run}/{track}"


def recording_key(camera: str, run: str) -> str:
    """A recording's run is "<content>.<settings>"; a live camera's has no dot."""
    return f"{camera}/{run.partition('.')[0]}"


def pack(vector: Floats, dtype: str = "<f2") -> bytes:
    """An array's bytes, as they are stored."""
    return vector.astype(dtype).tobytes()
