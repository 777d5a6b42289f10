"""Recognising a recording in another container, or after it has grown."""

import zlib
from array import array
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import av
from av.bitstream import BitStreamFilterContext

from streamreid.video.pictures import list_pictures

START_CODE = b"\0\0\1"
# Containers frame these codecs' units in their own ways, and add headers. For each: the filter that
# gives start codes, and the first bytes of the units that hold pictures.
REWRAPPED = {
    "h264": ("h264_mp4toannexb", {byte for byte in range(256) if byte & 31 in (1, 5)}),
    "hevc": ("hevc_mp4toannexb", set(range(64))),
    "mpeg4": ("null", {0xB6}),
}


def running_checksums(path: Path) -> Sequence[int]:
    """For each coded frame of a file or a folder, a checksum of it and of all before it."""
    checksums = array("L")
    checksum = 0
    frames = map(Path.read_bytes, list_pictures(path)) if path.is_dir() else _packets(path)
    for frame in frames:
        checksum = zlib.crc32(frame, checksum)
        checksums.append(checksum)
    return checksums


def _packets(path: Path) -> Iterator[bytes]:
    options = {"protocol_whitelist": "file"}
    with (
        suppress(av.FFmpegError),  # damage is for whoever decodes it to report
        av.open(str(path.resolve()), container_options=options) as container,
    ):
        stream = container.streams.video[0]
        packets = (packet for packet in container.demux(stream) if packet.size)
        if stream.codec_context.name not in REWRAPPED:
            yield from map(bytes, packets)
            return
        name, pictures = REWRAPPED[stream.codec_context.name]
        to_start_codes = BitStreamFilterContext(name, stream).filter
        for packet in packets:
            whole = bytes(packet)
            units = []
            with suppress(av.FFmpegError):
                units = b"".join(map(bytes, to_start_codes(packet))).split(START_CODE)
            yield b"".join(u.rstrip(b"\0") for u in units if u and u[0] in pictures) or whole
