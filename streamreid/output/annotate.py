"""Video with each person's box and id. A person has one colour in every camera."""

import colorsys
import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2

from streamreid.core.arrays import Floats, Image
from streamreid.gallery.records import Tracklet
from streamreid.tracking.trails import BOX, FRAME
from streamreid.video.frames import Frame
from streamreid.video.recording import Recording
from streamreid.video.writer import VideoWriter

GOLDEN = 0.618034  # steps of this around the hue circle keep consecutive ids apart
UNNAMED = (200, 200, 200)

Boxes = Iterable[tuple[int | None, Floats]]


def colour_of(person: int | None) -> tuple[int, ...]:
    """RGB; grey for someone who has no id."""
    if person is None:
        return UNNAMED
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(person * GOLDEN % 1, 0.7, 1.0))


def unique_ids(tracklets: Sequence[Tracklet | None]) -> list[int | None]:
    """The id to draw on each of one picture's boxes.

    The linker needs a moment to see that two boxes are there together. Until then, the id stays
    with the tracklet that is surest to be that person, and the others show none.
    """
    ids: list[int | None] = [None] * len(tracklets)
    claims = [
        (bool(t.must_link), t.weight * (t.probability or 1), place, t.person)
        for place, t in enumerate(tracklets)
        if t and t.person
    ]
    for *_, place, person in sorted(claims, reverse=True):
        if person not in ids:
            ids[place] = person
    return ids


def draw(picture_rgb: Image, boxes: Boxes) -> Image:
    """A copy of the picture, with each box and its id."""
    picture = picture_rgb.copy()
    scale = max(0.45, len(picture) / 900)
    thickness = max(1, round(2 * scale))
    for person, box in boxes:
        left, top, right, bottom = (round(value) for value in box.tolist())
        cv2.rectangle(picture, (left, top), (right, bottom), colour_of(person), thickness + 1)
        if person is not None:
            font = cv2.FONT_HERSHEY_SIMPLEX, scale
            (width, height), _ = cv2.getTextSize(str(person), *font, thickness)
            left = max(left, 0)
            base = max(top, height + 6)
            cv2.rectangle(
                picture, (left, base - height - 6), (left + width + 6, base), colour_of(person), -1
            )
            cv2.putText(
                picture, str(person), (left + 3, base - 3), *font, (0, 0, 0), thickness, cv2.LINE_AA
            )
    return picture


def annotate_recording(recording: Recording, paths: list[tuple[int, Floats]], path: Path) -> None:
    """Read the recording again, and draw the final ids on every frame that the run covered."""
    boxes: dict[int, list[tuple[int, Floats]]] = defaultdict(list)
    for person, trail in paths:
        for row in trail:
            boxes[int(row[FRAME])].append((person, row[BOX]))
    with VideoWriter(path, recording.first_picture.shape[:2], recording.fps) as writer:
        for frame in itertools.islice(recording.frames(), recording.frames_read):
            writer.write(draw(frame.picture_rgb, boxes[frame.number]), frame.time - recording.start)


class LiveAnnotator:
    """Writes a live camera's analysed frames, with the ids as they stand."""

    def __init__(self, path: Path, rate_hz: float) -> None:
        self._path = path
        self._rate_hz = rate_hz
        self._writer: VideoWriter | None = None
        self._start = 0.0

    def add(self, frame: Frame, boxes: Boxes) -> None:
        """Write one frame."""
        if self._writer is None:
            self._writer = VideoWriter(
                self._path, frame.picture_rgb.shape[:2], self._rate_hz, live=True
            )
            self._start = frame.time
        self._writer.write(draw(frame.picture_rgb, boxes), frame.time - self._start)

    def close(self) -> None:
        """Finish the file."""
        if self._writer:
            self._writer.close()
