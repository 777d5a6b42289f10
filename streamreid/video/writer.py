"""Video out, as H.264 that browsers play."""

from fractions import Fraction
from pathlib import Path
from typing import Self

import av

from streamreid.core.arrays import Image
from streamreid.core.files import make_private

CLOCK = Fraction(1, 90000)
FRAGMENTED = {"movflags": "empty_moov", "frag_duration": "1000000", "flush_packets": "1"}


class VideoWriter:
    def __init__(
        self, path: Path, size_hw: tuple[int, ...], fps: float, live: bool = False
    ) -> None:
        """A `live` file is written in fragments, so that it plays even if it is never closed."""
        layout = FRAGMENTED if live else {}
        self._container = av.open(str(make_private(path).resolve()), "w", container_options=layout)
        rate = Fraction(fps).limit_denominator(1001)
        options = {"preset": "veryfast", "crf": "21"} | ({"tune": "zerolatency"} if live else {})
        self._stream = self._container.add_stream("libx264", rate, options=options)
        context = self._stream.codec_context
        context.height, context.width = (side + side % 2 for side in size_hw)
        context.pix_fmt, context.time_base = "yuv420p", CLOCK

    def write(self, picture_rgb: Image, seconds: float) -> None:
        frame = av.VideoFrame.from_ndarray(picture_rgb, format="rgb24")
        frame.pts, frame.time_base = round(seconds / CLOCK), CLOCK
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        self._container.mux(self._stream.encode(None))
        self._container.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
