"""Video files and image folders: nothing is dropped, and time is the recording's own."""

import logging
import math
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from pathlib import Path

import av

from streamreid.core.errors import InputError
from streamreid.core.hashing import recording_id
from streamreid.video.frames import TOO_LARGE, Converter, Decoder, Frame, fits
from streamreid.video.motion_gate import MotionGate
from streamreid.video.pictures import list_pictures, read_picture
from streamreid.video.skipping import Skipping

DEFAULT_FPS = 25.0
MAX_STEP_S = 3600.0  # a longer jump between frames is a broken timestamp, not a pause
PIXELS_PER_THREAD = 600_000
log = logging.getLogger(__name__)

# A frame's number, its seconds, its picture, and whether it is damaged.
Timed = tuple[int, float, av.VideoFrame | Path, bool]


class Recording:
    """One camera's file or folder. `fps` gives a folder's rate, or overrides a file's clock."""

    def __init__(self, camera: str, path: Path, fps: float | None = None) -> None:
        self.camera, self.path = camera, path
        self.start = 0.0
        self.frames_read = 0
        self.gate, self._convert = MotionGate(1), Converter()
        self.fps, self._fixed_rate = fps or DEFAULT_FPS, fps is not None
        self.length_s: float | None = None
        self._pictures = list_pictures(path) if path.is_dir() else []
        with closing(self._decode(lambda seconds: True)) as decoded:
            first = next(decoded, None)
            if first is None:
                raise InputError(f"{path}: holds no video that can be decoded")
            self.first_picture = self._convert(_opened(first[2]))
        self.id = recording_id(self._pictures or [path])

    def frames(
        self, rate_hz: float | None = None, duration_s: float | None = None
    ) -> Iterator[Frame]:
        """Yield every frame; or, with a rate, those that the gate passes.

        The last always comes, so that tracks reach the end.
        """
        gate = self.gate = MotionGate(rate_hz or 1)
        skipped: tuple[float, av.VideoFrame | Path, bool] | None = None
        self.frames_read = 0
        end_s = duration_s or math.inf

        def wanted(seconds: float) -> bool:
            return not rate_hz or seconds > end_s - 1 or gate.sampler.expects(seconds, 1 / self.fps)

        for number, seconds, picture, damaged in self._decode(wanted):
            if seconds >= end_s:
                break
            self.frames_read = number
            skipped = seconds, picture, damaged
            if not rate_hz or gate.sampler.takes(seconds):
                frame = _opened(picture)
                if not rate_hz or gate.passes(frame, seconds):
                    skipped = None
                    yield self._frame(seconds, frame, damaged)
        if skipped:
            gate.scene += 1
            yield self._frame(skipped[0], _opened(skipped[1]), skipped[2])

    def _frame(self, seconds: float, frame: av.VideoFrame, damaged: bool) -> Frame:
        time, picture = self.start + seconds, self._convert(frame)
        return Frame(self.camera, self.frames_read, time, picture, 0, damaged, self.gate.scene)

    def _decode(self, wanted: Callable[[float], bool]) -> Generator[Timed]:
        """Frames at times that are not wanted may be left out."""
        if self._pictures:
            self.length_s = len(self._pictures) / self.fps
            for index, path in enumerate(self._pictures):
                yield index + 1, index / self.fps, path, False
            return
        try:
            # The protocol list keeps a playlist in disguise from opening connections.
            options = {"protocol_whitelist": "file"}
            with av.open(str(self.path.resolve()), container_options=options) as container:
                if not container.streams.video:
                    raise InputError(f"{self.path}: has no video stream")
                self.length_s = container.duration / av.time_base if container.duration else None
                yield from self._decode_stream(container, wanted)
        except av.FFmpegError as error:
            raise InputError(f"{self.path}: not a readable video ({error.strerror})") from error

    def _decode_stream(
        self, container: "av.container.InputContainer", wanted: Callable[[float], bool]
    ) -> Iterator[Timed]:
        stream = container.streams.video[0]
        if not self._fixed_rate:
            self.fps = float(stream.guessed_rate or DEFAULT_FPS)
        decode, skipping = Decoder(stream, PIXELS_PER_THREAD), Skipping(stream)
        tick_s = 0.0 if self._fixed_rate else float(stream.time_base or 0)
        number, seconds, previous = 0, 0.0, None

        def since_previous_s(stamp: int | None) -> float:
            step_s = 0.0 if stamp is None or previous is None else (stamp - previous) * tick_s
            return step_s if 0 < step_s < MAX_STEP_S else 0.0

        for packet in container.demux(stream):
            ahead_s = since_previous_s(packet.pts)
            skipping.prepare(packet, not ahead_s or wanted(seconds + ahead_s))
            for frame, damaged in decode(packet):
                if not fits(frame):
                    raise InputError(f"{self.path}: {TOO_LARGE}")
                seconds += (since_previous_s(frame.pts) or 1 / self.fps) if number else 0
                number, previous = number + 1 + skipping.dropped_before(frame), frame.pts
                yield number, seconds, frame, damaged
        if decode.bad_packets and self.frames_read:
            log.warning("%s: %d damaged packets were skipped", self.path, decode.bad_packets)


def _opened(picture: av.VideoFrame | Path) -> av.VideoFrame:
    if isinstance(picture, Path):
        return av.VideoFrame.from_ndarray(read_picture(picture), "rgb24")
    return picture
