"""The records that pass between detection, tracking and appearance."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from streamreid.core.arrays import Floats, Image


@dataclass(frozen=True, slots=True)
class Detections:
    """The people found in one frame."""

    boxes_xyxy: Floats  # (N, 4), pixels of the source frame
    scores: Floats  # (N,)

    def __len__(self) -> int:
        return len(self.scores)

    def select(self, rows: np.ndarray) -> "Detections":
        return Detections(self.boxes_xyxy[rows], self.scores[rows])


@dataclass(frozen=True, slots=True)
class CropFeatures:
    """What one crop shows."""

    descriptor: Floats  # (D,), unit length
    attributes: Floats  # (A,) logits
    quality: float  # 1 for a whole, sharp person on their own; near 0 for a poor crop
    crop_rgb: Image
    damaged: bool = False  # its frame was decoded from a stream with parts missing
    identity: Floats | None = None  # the identity network's unit embedding, on a few good looks
    source_rgb: Image | None = None  # the crop at full size, until the identity network is done


class Looker(Protocol):
    """Appearance on demand, for one frame's boxes."""

    def quality(self, detections: Detections) -> Floats:
        """Each box's promise as a crop, from 0 to 1. Cheap."""

    def look(self, boxes_xyxy: Floats, quality: Floats) -> list[CropFeatures]:
        """Run the network."""


@dataclass(frozen=True, slots=True)
class Observation:
    """One track, seen in one frame."""

    track: int
    time: float
    box_xyxy: Floats
    score: float
    look: CropFeatures | None = None


@dataclass(frozen=True, slots=True)
class TrackSplit:
    """Track `old` was someone else from `since` on. That part is now track `new`."""

    old: int
    new: int
    since: float


@dataclass(frozen=True, slots=True)
class TrackerStep:
    """What one frame changed; apply the fields in this order."""

    seen: list[Observation]  # includes the earlier frames of tracks that were just confirmed
    splits: list[TrackSplit]
    ended: list[int]


NOBODY = Detections(np.empty((0, 4)), np.empty(0))
