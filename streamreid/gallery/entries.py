"""What passes through the log: workers' reports, and users' commands."""

from typing import Literal

from msgspec import field

from streamreid.gallery.analyses import Analysis
from streamreid.gallery.records import (
    EmbeddingSpace,
    Head,
    ModelChoice,
    Record,
    Spare,
    StoredModel,
    Tracklet,
)
from streamreid.gallery.settings import Policy
from streamreid.gallery.watch_records import View, Watch


class Tagged(Record, frozen=True, tag=True):
    """An entry or an action; its class's name is stored with it."""


class Update(Tagged, frozen=True):
    """A worker's latest word on a tracklet."""

    tracklet: Tracklet
    thumbnail_jpeg: bytes | None = None  # None keeps the stored one
    harvest_jpegs: tuple[bytes, ...] = ()


class Begin(Tagged, frozen=True):
    """Comes before a worker's updates. `runs` maps each camera with a recording to its run."""

    space: EmbeddingSpace
    runs: dict[str, str] = field(default_factory=dict)
    starts: dict[str, float] = field(default_factory=dict)
    policy: Policy | None = None
    analyses: dict[str, Analysis] = field(default_factory=dict)


class Reanalysis(Tagged, frozen=True):
    """New results for recordings, by camera, which reach as far as those that they replace."""

    analyses: dict[str, Analysis]
    starts: dict[str, float]
    updates: tuple[Update, ...]


class Finish(Tagged, frozen=True):
    """No more is coming from these cameras, so look over the recent links again."""

    cameras: tuple[str, ...] = ()


class Marker(Tagged, frozen=True):
    """Does nothing. Once it has been consumed, so has everything before it."""


class Problem(Tagged, frozen=True):
    """Something that an operator must hear of. It becomes a system alert."""

    text: str


class DataLost(Tagged, frozen=True):
    """The store has lost commits. This is what a process that had read them still knows."""

    head: Head
    policy: Policy | None
    watches: tuple[str, ...]


class Embedded(Tagged, frozen=True):
    """Descriptors of stored crops, by another model."""

    space: EmbeddingSpace
    tracklets: dict[str, Spare] = field(default_factory=dict)
    watches: dict[str, View] = field(default_factory=dict)
    last: bool = False  # of a series, so the site can now be learned in this space


class AddWatch(Tagged, frozen=True):
    """Store a watch and its pictures."""

    watch: Watch
    jpegs: tuple[bytes, ...]


class RemoveWatch(Tagged, frozen=True):
    """Delete a watch."""

    name: str


class Review(Tagged, frozen=True):
    """An operator's verdict on an alert."""

    alert: str
    verdict: Literal["acknowledged", "wrong"]


class Confirm(Tagged, frozen=True):
    """All the tracklets of these people show one person."""

    people: tuple[int, ...]
    seen: tuple[str, ...] | None = None  # the tracklets that the operator saw, if we know


class Split(Tagged, frozen=True):
    """These tracklets of a person show someone else."""

    person: int
    tracklets: tuple[str, ...]


class Reject(Tagged, frozen=True):
    """These are two people, whatever the linker suggests."""

    person: int
    other: int


class Hold(Tagged, frozen=True):
    """Exempt a person from retention, or end that."""

    person: int
    held: bool


class Forget(Tagged, frozen=True):
    """Erase a person."""

    person: int
    seen: tuple[str, ...] | None = None


class Undo(Tagged, frozen=True):
    """Take back the correction of this number."""

    correction: int


class AddModel(Tagged, frozen=True):
    """Store a model that adaptation has made."""

    model: StoredModel
    file: bytes


class UseModels(Tagged, frozen=True):
    """The models promoted over a configured one, the current one last."""

    base: str
    models: tuple[str, ...]
    space: str
    choice: ModelChoice | None = None
    previous: ModelChoice | None = None  # what a rollback goes back to
    files: tuple[bytes, ...] = ()  # of the choice, if it is a path


Action = (
    AddWatch
    | RemoveWatch
    | Review
    | Confirm
    | Split
    | Reject
    | Hold
    | Forget
    | Undo
    | AddModel
    | UseModels
    | None
)


class Command(Tagged, frozen=True):
    """Something that a user did. It is audited unless it is refused."""

    ticket: str
    user: str
    name: str
    detail: str
    time: float
    action: Action = None  # None only audits


Entry = Update | Begin | Reanalysis | Finish | Marker | Problem | DataLost | Embedded | Command
