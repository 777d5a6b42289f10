"""What the linker has learned about a site's cameras."""

import numpy as np
from msgspec import field

from streamreid.arrays import Floats, unit
from streamreid.calibration import Calibration
from streamreid.gallery.records import Record, Space, Tracklet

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


class Site(Record, frozen=True):
    space: Space
    centres_f16: dict[str, bytes] = field(default_factory=dict)
    calibration: Calibration | None = None  # None while the model's own is in use
    overlaps: tuple[Overlap, ...] = ()
    transits: tuple[Transit, ...] = ()

    @property
    def current_calibration(self) -> Calibration:
        return self.calibration or self.space.calibration

    def centre(self, descriptors: Floats, cameras: list[str]) -> Floats:
        """Take from (N, D) descriptors what everyone in their cameras has in common."""
        if not self.centres_f16:
            return descriptors
        everywhere = self.centres_f16[SITE_WIDE]
        packed = b"".join([self.centres_f16.get(camera, everywhere) for camera in cameras])
        return unit(descriptors - np.frombuffer(packed, "<f2").reshape(descriptors.shape))

    def vectors(self, tracklets: list[Tracklet]) -> Floats:
        return self.centre(descriptors_of(tracklets), [t.camera for t in tracklets])


def descriptors_of(tracklets: list[Tracklet]) -> Floats:
    packed = np.frombuffer(b"".join([t.descriptor_f16 for t in tracklets]), "<f2")
    return packed.reshape(len(tracklets), -1).astype(np.float32)
