"""A frame, and the conversion that only analysed frames pay for."""

from dataclasses import dataclass

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from streamreid.core.arrays import Image
from streamreid.core.environment import usable_cores

MAX_FRAME_PIXELS = 50_000_000
TOO_LARGE = f"its frames have more than {MAX_FRAME_PIXELS // 10**6} million pixels"

Decoded = tuple[av.VideoFrame, bool]  # and whether it is damaged


@dataclass(frozen=True, slots=True)
class Frame:
    camera: str
    number: int  # from 1, counting frames that were not analysed
    time: float  # seconds: since the epoch in a recording, monotonic from a live camera
    picture_rgb: Image
    connection: int = 0  # goes up when a live camera reconnects
    damaged: bool = False
    scene: int = 0  # goes up when the picture has changed


def fits(frame: av.VideoFrame) -> bool:
    return frame.width * frame.height <= MAX_FRAME_PIXELS


class Converter:
    """Decoded frames to upright RGB. One per camera: setting up the conversion is its main cost."""

    def __init__(self) -> None:
        self._reformatter = VideoReformatter()

    def __call__(self, frame: av.VideoFrame) -> Image:
        picture = self._reformatter.reformat(frame, format="rgb24", threads=1).to_ndarray()
        return np.ascontiguousarray(np.rot90(picture, round(frame.rotation / 90)))


class Decoder:
    """Packets to frames. Damage spreads from frame to frame, until the next key frame."""

    def __init__(self, stream: av.VideoStream, pixels_per_thread: int) -> None:
        context = stream.codec_context
        wanted = 1 + context.width * context.height // pixels_per_thread
        context.thread_count, context.thread_type = min(wanted, usable_cores()), "AUTO"
        self._stream, self._damaged = stream, False
        self.bad_packets = 0

    def __call__(self, packet: av.Packet) -> list[Decoded]:
        try:
            frames = self._stream.decode(packet)
        except av.InvalidDataError:
            self._damaged, self.bad_packets = True, self.bad_packets + 1
            return []
        decoded = []
        for frame in frames:
            self._damaged = frame.is_corrupt or (self._damaged and not frame.key_frame)
            decoded.append((frame, self._damaged))
        return decoded
