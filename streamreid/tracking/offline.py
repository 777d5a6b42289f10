"""The tracker alone, on a file of detections."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from streamreid.core.errors import InputError
from streamreid.core.observations import NOBODY
from streamreid.tracking.mot_files import read_detections, write_tracks
from streamreid.tracking.settings import TrackerSettings
from streamreid.tracking.tracker import Tracker
from streamreid.tracking.trails import Trails, fill

if TYPE_CHECKING:
    from streamreid.tracking.sort import PublishedSort

Preset = Literal["default", "sort"]
EMPTY_FRAMES_STEPPED = 3  # after these, one step over the rest of an empty stretch does the same


def track_file(
    detections: Path,
    out: Path,
    fps: float,
    preset: Preset = "default",
    settings: TrackerSettings | None = None,
) -> int:
    """Read MOTChallenge detections, write MOTChallenge tracks, and return how many there are."""
    if not (fps > 0 and math.isfinite(fps)):
        raise InputError("fps: must be a number above 0")
    if out.resolve() == detections.resolve():
        raise InputError(f"{out}: the tracks would overwrite the detections")
    found = read_detections(detections)
    tracker = _published_sort(fps) if preset == "sort" else Tracker(settings)
    trails = Trails()
    for frame in _frames(list(found)):
        trails.add(tracker.update(found.get(frame, NOBODY), frame / fps), frame, frame / fps)
    tracks = trails.by_track()
    write_tracks(out, ((n, t if preset == "sort" else fill(t)) for n, t in tracks.items()))
    return len(tracks)


def _published_sort(fps: float) -> "PublishedSort":
    from streamreid.tracking.sort import PublishedSort  # filterpy takes a second to import

    return PublishedSort(fps)


def _frames(with_boxes: list[int]) -> Iterator[int]:
    previous = 0
    for frame in with_boxes:
        yield from range(max(previous + 1, frame - EMPTY_FRAMES_STEPPED), frame + 1)
        previous = frame
