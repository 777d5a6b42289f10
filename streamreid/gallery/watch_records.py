"""What is stored about watches, alerts and the state of cameras."""

from typing import Literal

from msgspec import field

from streamreid.gallery.records import Record

State = Literal["open", "acknowledged", "wrong", "retracted", "resolved"]
STANDING = ("open", "acknowledged")


class View(Record, frozen=True):
    """One descriptor of a watched person."""

    camera: str  # where it was taken, for centring; empty for a user's picture
    descriptor_f16: bytes
    weight: float


class Hours(Record, frozen=True):
    """Minutes of the day. An end before the start runs past midnight."""

    start: int
    end: int
    zone: str


class Watch(Record, frozen=True):
    """Someone to raise alerts about."""

    name: str
    threshold: float
    views: dict[str, tuple[View, ...]] = field(default_factory=dict)  # by space
    pictures: int = 0  # how many blobs it owns
    person: int | None = None
    attributes: tuple[str, ...] = ()
    cameras: tuple[str, ...] = ()
    hours: Hours | None = None
    expires_at: float | None = None
    note: str = ""
    created_at: float = 0.0

    @property
    def picture_keys(self) -> list[str]:
        """The names of its blobs."""
        return [f"/watch/{number}/{self.name}" for number in range(self.pictures)]


class Alert(Record, frozen=True):
    """A watched person's visit to a camera, a camera's fault, or a problem of the system's."""

    id: str
    kind: Literal["person", "offline", "frozen", "system"]
    camera: str  # empty for the system's
    time: float
    state: State = "open"
    watch: str | None = None
    people: tuple[int, ...] = ()  # each id that it has named, the current one last; 0 for none
    probability: float | None = None
    tracklet: str | None = None  # the one that raised it, and gives its snapshot
    problem: str | None = None
    latency_s: float = 0.0  # from its frame to its raising
    events: tuple[int, ...] = ()

    @property
    def person(self) -> int | None:
        """The id that it names now."""
        return (self.people[-1] or None) if self.people else None


class CameraRecord(Record, frozen=True):
    """A camera that should be running."""

    alert: str | None = None
