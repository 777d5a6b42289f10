"""Not decoding the B-frames that no other frame needs and nobody will look at."""

import av

CODECS = ("h264", "hevc")


class Skipping:
    """The decoder drops such frames in silence, so they are counted by their time stamps."""

    def __init__(self, stream: av.VideoStream) -> None:
        self._context = stream.codec_context
        self._possible = self._context.name in CODECS and self._context.has_b_frames
        self._unwanted: list[int] = []

    def prepare(self, packet: av.Packet, wanted: bool) -> None:
        """Call before the packet is decoded."""
        if self._possible and not wanted and packet.pts is not None and not packet.is_discard:
            self._context.skip_frame = "NONREF"
            self._unwanted.append(packet.pts)
        else:
            self._context.skip_frame = "DEFAULT"

    def dropped_before(self, frame: av.VideoFrame) -> int:
        self._possible &= not frame.interlaced_frame  # it may come as two packets
        if not self._unwanted or (shown := frame.pts) is None:
            return 0
        dropped = sum(stamp < shown for stamp in self._unwanted)
        self._unwanted = [stamp for stamp in self._unwanted[-64:] if stamp > shown]
        return dropped
