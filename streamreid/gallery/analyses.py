"""What is stored about a recording, so that another analysis of it can take the place of one."""

from streamreid.gallery.records import Record

MAX_COPIES = 50


class Copy(Record, frozen=True):
    """One file that holds a recording, or its beginning."""

    file: str  # its id
    frames: int
    checksum: int  # of so many frames


class Analysis(Record, frozen=True):
    """The run whose results the gallery holds for a recording."""

    run: str
    fps: float
    fps_stated: bool  # by the user, in place of the file's own clock
    copies: tuple[Copy, ...]  # the one that it read comes last

    def stretch_from(self, earlier: "Analysis | None") -> float:
        """How many of its seconds one second of an earlier analysis is."""
        if earlier and (earlier.fps_stated or self.fps_stated):
            return earlier.fps / self.fps
        return 1.0


class Trace(Record, frozen=True):
    """Where an erased tracklet was in a recording. It holds nothing of how they looked."""

    recording: str  # its `recording_key`
    path_f32: bytes  # as a tracklet's, coarser, with seconds since the recording's start
    erased_at: float
