"""Noticing that a camera sends the same pictures over and over."""

import zlib

from streamreid.core.arrays import Image

FROZEN_S = 30.0
REMEMBERED = 256  # an encoder turns one picture into a short cycle of slightly different ones


class Freezing:
    """A working sensor's noise makes every key frame new, however still the scene."""

    def __init__(self) -> None:
        self.frozen = False
        self._seen: dict[int, None] = {}
        self._new_at = 0.0

    def add(self, picture: Image, time: float) -> None:
        digest = zlib.crc32(picture.tobytes())
        if digest not in self._seen:
            self._seen[digest], self._new_at = None, time
            if len(self._seen) > REMEMBERED:
                del self._seen[next(iter(self._seen))]
        self.frozen = time - self._new_at >= FROZEN_S
