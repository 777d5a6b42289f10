"""How a run is going, and how it went."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass

from streamreid.gallery.facts import Fact
from streamreid.gallery.records import decode, encode
from streamreid.store import Store

# Topics of the store's notes, each by camera.
STATUSES, STATUS_LIFE_S = "status", 5.0
VIEWERS, VIEWER_LIFE_S = "viewer", 5.0  # someone is looking at this camera
PREVIEWS, PREVIEW_LIFE_S = "preview", 3.0
SILENT = "no worker is running it"


@dataclass(frozen=True, slots=True)
class CameraStatus:
    name: str
    frames: int
    analysed: int
    reconnects: int
    rate_hz: float  # frames analysed a second, lately
    in_view: int
    delay_s: float | None = None  # live: from a frame's arrival to its result
    done: float | None = None  # a recording: the share that has been read
    problem: str | None = None
    frozen: bool = False
    skipped: int = 0  # frames that were due, and passed over for lack of time
    waiting: int = 0  # its worker's updates that the store has not taken yet
    link_s: float = 0.0  # from its worker's latest update to the commit of that, and of its alerts

    def fact(self) -> Fact:
        text = self.problem or f"live: analysed {self.rate_hz:.1f}/s, {self.in_view} in view"
        return Fact("health", [self.name], text, asdict(self))


@dataclass(frozen=True, slots=True)
class CameraTotals:
    frames: int
    analysed: int
    reconnects: int


@dataclass(frozen=True, slots=True)
class Summary:
    seconds: float  # wall time of processing, without start-up
    cpu_seconds: float
    startup_seconds: float
    people: int  # seen in this run
    cameras: dict[str, CameraTotals]


def post_statuses(store: Store, statuses: Mapping[str, CameraStatus | None]) -> None:
    notes = {name: None if status is None else encode(status) for name, status in statuses.items()}
    store.post(STATUSES, notes, STATUS_LIFE_S)


def read_statuses(store: Store) -> dict[str, CameraStatus]:
    """Of the live cameras that a worker is running, on any machine."""
    return {name: decode(note, CameraStatus) for name, note in store.notes(STATUSES).items()}
