"""A live camera: a thread reads without pause and keeps only the newest frame that is due."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing

import av
import av.error

from streamreid.video.frames import TOO_LARGE, Converter, Decoded, Decoder, Frame, fits
from streamreid.video.freezing import Freezing
from streamreid.video.motion_gate import MotionGate
from streamreid.video.source import LiveSource

SILENCE_S = 5.0  # with no data, or nothing decodable, for this long, reconnect
FIRST_FRAME_S = 20.0  # a new connection may have to wait for a distant key frame
MAX_RETRY_S = 2.0
PIXELS_PER_THREAD = 3_000_000  # each further thread delays the picture by a frame
PROBE = {"analyzeduration": "200000", "fpsprobesize": "0"}
NETWORK = PROBE | {"timeout": str(round(SILENCE_S * 1e6))}
RTSP = NETWORK | {"rtsp_transport": "tcp", "allowed_media_types": "video"}
LOGIN_REFUSED = (av.error.HTTPUnauthorizedError, av.error.HTTPForbiddenError)
log = logging.getLogger(__name__)


class CameraDownError(Exception):
    """Why no frames come, in words that hold no password."""

    def __init__(self, reason: str, login_refused: bool = False) -> None:
        super().__init__(reason)
        self.login_refused = login_refused


def stream_frames(source: LiveSource) -> Generator[Decoded]:
    """Yield one connection's frames. It always ends by raising `CameraDownError`."""
    options = PROBE if source.format else RTSP if source.label.startswith("rtsp") else NETWORK
    for address in source.addresses:
        try:
            with av.open(address, format=source.format, container_options=options) as container:
                # These come as fast as they are read, where a camera sets its own pace.
                in_bursts = container.format.name == "hls" or bool(container.duration)
                yield from _in_real_time(_decode(container)) if in_bursts else _decode(container)
        except LOGIN_REFUSED:
            continue
        except av.FFmpegError as error:  # its own text holds the whole URL
            raise CameraDownError(error.strerror or "connection failed") from None
        raise CameraDownError("the stream ended")
    raise CameraDownError("the user name or password was refused", login_refused=True)


def _in_real_time(frames: Iterator[Decoded]) -> Iterator[Decoded]:
    offset = math.inf  # from the stream's clock to ours
    for frame, damaged in frames:
        if frame.time is not None:
            early_s = frame.time + offset - time.monotonic()
            if abs(early_s) > SILENCE_S:
                offset, early_s = time.monotonic() - frame.time, 0
            time.sleep(max(early_s, 0))
        yield frame, damaged


def _decode(container: "av.container.InputContainer") -> Iterator[Decoded]:
    if not container.streams.video:
        raise CameraDownError("the stream has no video")
    stream = container.streams.video[0]
    decode, deadline = Decoder(stream, PIXELS_PER_THREAD), time.monotonic() + FIRST_FRAME_S
    for packet in container.demux(stream):
        if frames := decode(packet):
            if not fits(frames[0][0]):
                raise CameraDownError(TOO_LARGE)
            yield from frames
            deadline = time.monotonic() + SILENCE_S
        elif time.monotonic() > deadline:
            raise CameraDownError("nothing in the stream can be decoded")


class LiveCamera:
    """Reconnects for ever. `wake` is set whenever a frame is ready to be taken.

    Frames carry `time.monotonic()`, so that a step of the clock disturbs no track.
    """

    def __init__(
        self, camera: str, source: LiveSource, rate_hz: float, wake: threading.Event
    ) -> None:
        self.camera, self.source = camera, source
        self.frames_read = 0
        self.reconnects = 0
        self.problem: CameraDownError | None = None
        self.skipped = 0  # frames that were due, and that nobody took in time
        self.gate, self.freezing = MotionGate(rate_hz), Freezing()
        self._convert, self._wake = Converter(), wake
        self._newest: deque[tuple[Decoded, int, float, int, int]] = deque(maxlen=1)
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._read, name=f"camera {camera}", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stop.set()

    def join(self, timeout_s: float) -> None:
        self._thread.join(max(timeout_s, 0))

    def take(self) -> Frame | None:
        if not self._newest:
            return None
        (frame, damaged), number, stamp, connection, scene = self._newest.pop()
        return Frame(self.camera, number, stamp, self._convert(frame), connection, damaged, scene)

    def _read(self) -> None:
        failures = 0
        while not self._stop.is_set():
            before = self.frames_read
            try:
                self._read_connection()
            except CameraDownError as problem:
                if str(problem) != str(self.problem):
                    log.warning("%s (%s): %s; retrying", self.camera, self.source.label, problem)
                self.problem = problem
            failures = 0 if self.frames_read > before else failures + 1
            self._stop.wait(min(MAX_RETRY_S, 0.25 * 2 ** min(failures, 8)))

    def _read_connection(self) -> None:
        with closing(stream_frames(self.source)) as frames:
            for index, frame in enumerate(frames):
                if index == 0:
                    self.reconnects += self.frames_read > 0
                    if self.problem:
                        log.info("%s is live", self.camera)
                    self.problem = None
                self.frames_read += 1
                if self.gate.sampler.takes(now := time.monotonic()):
                    self._offer(frame, now)
                if self._stop.is_set():
                    return

    def _offer(self, frame: Decoded, now: float) -> None:
        if self.gate.passes(frame[0], now):
            self.skipped += len(self._newest)
            self._newest.append((frame, self.frames_read, now, self.reconnects, self.gate.scene))
            self._wake.set()
        self.freezing.add(self.gate.sample, now)
