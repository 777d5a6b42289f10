"""Video files and image folders: nothing is dropped, and time is the recording's own."""

import logging
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path

import av

from streamreid.errors import InputError
from streamreid.hashing import recording_id
from streamreid.video.frames import TOO_LARGE, Converter, Decoded, Decoder, Frame, fits
from streamreid.video.pictures import list_pictures, read_picture
from streamreid.video.sieve import Sieve

DEFAULT_FPS = 25.0
MAX_STEP_S = 3600.0  # a longer jump between frames is a broken timestamp, not a pause
PIXELS_PER_THREAD = 600_000
log = logging.getLogger(__name__)

Timed = tuple[float, av.VideoFrame | Path, bool]  # seconds, the picture, and whether it is damaged


class Recording:
    """One camera's file or folder. `fps` gives a folder's rate, or overrides a file's clock."""

    def __init__(self, camera: str, path: Path, fps: float | None = None) -> None:
        self.camera, self.path = camera, path
        self.start = 0.0
        self.frames_read = 0
        self.sieve, self._convert = Sieve(1), Converter()
        self.fps, self._fixed_rate = fps or DEFAULT_FPS, fps is not None
        self.length_s: float | None = None
        self._pictures = list_pictures(path) if path.is_dir() else []
        with closing(self._decode()) as decoded:
            first = next(decoded, None)
            if first is None:
                raise InputError(f"{path}: holds no video that can be decoded")
            self.first_picture = self._convert(_opened(first[1]))
        self.id = recording_id(self._pictures or [path])

    def frames(
        self, rate_hz: float | None = None, duration_s: float | None = None
    ) -> Iterator[Frame]:
        """Yield every frame; or, with a rate, those that the sieve passes.

        The last always comes, so that tracks reach the end.
        """
        sieve = self.sieve = Sieve(rate_hz or 1)
        skipped: Timed | None = None
        self.frames_read = 0
        for seconds, picture, damaged in self._decode():
            if duration_s is not None and seconds >= duration_s:
                break
            self.frames_read += 1
            skipped = seconds, picture, damaged
            if not rate_hz or sieve.is_due(seconds):
                frame = _opened(picture)
                if not rate_hz or sieve.passes(frame, seconds):
                    skipped = None
                    yield self._frame(seconds, frame, damaged)
        if skipped:
            sieve.scene += 1
            yield self._frame(skipped[0], _opened(skipped[1]), skipped[2])

    def _frame(self, seconds: float, frame: av.VideoFrame, damaged: bool) -> Frame:
        time, picture = self.start + seconds, self._convert(frame)
        return Frame(self.camera, self.frames_read, time, picture, 0, damaged, self.sieve.scene)

    def _decode(self) -> Generator[Timed]:
        if self._pictures:
            self.length_s = len(self._pictures) / self.fps
            for index, path in enumerate(self._pictures):
                yield index / self.fps, path, False
            return
        seconds = previous = None
        for frame, damaged in self._decode_file():
            if not fits(frame):
                raise InputError(f"{self.path}: {TOO_LARGE}")
            stamp = None if frame.pts is None or self._fixed_rate else frame.time
            step = 0.0 if stamp is None or previous is None else stamp - previous
            step = step if 0 < step < MAX_STEP_S else 1 / self.fps
            seconds = 0.0 if seconds is None else seconds + step
            previous = stamp
            yield seconds, frame, damaged

    def _decode_file(self) -> Iterator[Decoded]:
        try:
            # The protocol list keeps a playlist in disguise from opening connections.
            options = {"protocol_whitelist": "file"}
            with av.open(str(self.path.resolve()), container_options=options) as container:
                if not container.streams.video:
                    raise InputError(f"{self.path}: has no video stream")
                stream = container.streams.video[0]
                if not self._fixed_rate:
                    self.fps = float(stream.guessed_rate or DEFAULT_FPS)
                self.length_s = container.duration / av.time_base if container.duration else None
                decode = Decoder(stream, PIXELS_PER_THREAD)
                for packet in container.demux(stream):
                    yield from decode(packet)
                if decode.bad_packets and self.frames_read:
                    log.warning(
                        "%s: %d damaged packets were skipped", self.path, decode.bad_packets
                    )
        except av.FFmpegError as error:
            raise InputError(f"{self.path}: not a readable video ({error.strerror})") from error


def _opened(picture: av.VideoFrame | Path) -> av.VideoFrame:
    if isinstance(picture, Path):
        return av.VideoFrame.from_ndarray(read_picture(picture), "rgb24")
    return picture
