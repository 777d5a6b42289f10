"""How a run is going, and how it went."""

from dataclasses import dataclass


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
