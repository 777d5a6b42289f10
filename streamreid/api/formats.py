"""The files that go in and come out: video, and MOTChallenge tracks."""

from streamreid.tracking.mot_files import corners, read_rows, write_tracks
from streamreid.video.writer import VideoWriter

__all__ = ["VideoWriter", "corners", "read_rows", "write_tracks"]
