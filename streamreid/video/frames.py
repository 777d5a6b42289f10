"""A frame, and the conversion that only analysed frames pay for."""

from dataclasses import dataclass

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from streamreid.arrays import Image


@dataclass(frozen=True, slots=True)
class Frame:
    camera: str
    number: int  # from 1, counting frames that were not analysed
    time: float  # seconds since the epoch
    picture_rgb: Image
    connection: int = 0  # goes up when a live camera reconnects


class Converter:
    """Decoded frames to upright RGB. One per camera: setting up the conversion is its main cost."""

    def __init__(self) -> None:
        self._reformatter = VideoReformatter()

    def __call__(self, frame: av.VideoFrame) -> Image:
        picture = self._reformatter.reformat(frame, format="rgb24", threads=1).to_ndarray()
        return np.ascontiguousarray(np.rot90(picture, round(frame.rotation / 90)))


class Pace:
    """Picks frames at a steady rate from a stream of any rate."""

    def __init__(self, rate_hz: float) -> None:
        self._period_s = 1 / rate_hz
        self._due = -np.inf

    def is_due(self, time: float) -> bool:
        return time >= self._due - 0.05 * self._period_s

    def take(self, time: float) -> None:
        on_time = time - self._due < self._period_s / 2
        self._due = (self._due if on_time else time) + self._period_s
