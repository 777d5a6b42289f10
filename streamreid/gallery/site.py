"""What the linker has learned about a site's cameras."""

from collections.abc import Sequence

import numpy as np
from msgspec import field

from streamreid.core.arrays import Floats, unit
from streamreid.core.calibration import Calibration
from streamreid.gallery.records import EmbeddingSpace, Record, Tracklet
from streamreid.gallery.watch_records import View

SITE_WIDE = ""  # the centre for a camera that has none of its own, and for a query


class Overlap(Record, frozen=True):
    """How feet in one camera map to feet in another."""

    source: str
    target: str
    homography: tuple[float, ...]  # 3x3, on heights of the picture
    support: tuple[tuple[int, int], ...]  # cells of the source picture in which it is known to hold
    error: float  # the median miss, in heights of the person


class Transit(Record, frozen=True):
    """Seconds from leaving one camera to entering another; negative when both see the person."""

    source: str
    target: str
    fastest_s: float
    slowest_s: float
    links: int = 0  # 0: stated in the config


class Exchange(Record, frozen=True):
    """Links between two cameras, or within one, and how many people both have seen."""

    source: str
    target: str
    links: float
    people: int


class Site(Record, frozen=True):
    space: EmbeddingSpace
    centres_f16: dict[str, bytes] = field(default_factory=dict)
    calibration: Calibration | None = None  # None while the model's own is in use
    overlaps: tuple[Overlap, ...] = ()
    transits: tuple[Transit, ...] = ()
    people: int = 0  # whom all this was learned from
    exchanges: tuple[Exchange, ...] = ()

    @property
    def current_calibration(self) -> Calibration:
        return self.calibration or self.space.calibration

    def centre_of(self, camera: str) -> Floats | None:
        packed = self.centres_f16.get(camera) or self.centres_f16.get(SITE_WIDE)
        return None if packed is None else np.frombuffer(packed, "<f2").astype(np.float32)

    def vectors(self, views: Sequence[Tracklet | View]) -> Floats:
        """Their descriptors, less what everyone in their cameras has in common."""
        descriptors = descriptors_of(views)
        if not self.centres_f16:
            return descriptors
        rows: dict[str, int] = {}
        cameras = [rows.setdefault(view.camera, len(rows)) for view in views]
        packed = [self.centres_f16.get(camera) or self.centres_f16[SITE_WIDE] for camera in rows]
        descriptors -= _widen(b"".join(packed), len(rows))[cameras]
        return unit(descriptors)


def descriptors_of(views: Sequence[Tracklet | View]) -> Floats:
    return _widen(b"".join([view.descriptor_f16 for view in views]), len(views))


def _widen(packed_f16: bytes, rows: int) -> Floats:
    return np.frombuffer(packed_f16, "<f2").reshape(rows, -1).astype(np.float32)
