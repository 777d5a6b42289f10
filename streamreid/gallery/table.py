"""A matrix whose rows come and go."""

from collections.abc import Hashable
from typing import Generic, TypeVar

import numpy as np

from streamreid.arrays import Floats

Key = TypeVar("Key", bound=Hashable)


class Table(Generic[Key]):
    """A vector and a span of time for each key, packed so that one product scans them all."""

    def __init__(self) -> None:
        self.keys: list[Key] = []
        self._rows: dict[Key, int] = {}
        self._vectors: Floats = np.empty((0, 0), np.float32)
        self._spans: Floats = np.empty((0, 2))

    @property
    def vectors(self) -> Floats:
        return self._vectors[: len(self.keys)]

    @property
    def spans(self) -> Floats:
        return self._spans[: len(self.keys)]

    def put(self, key: Key, vector: Floats, span: tuple[float, float]) -> None:
        row = self._rows.setdefault(key, len(self.keys))
        if row == len(self.keys):
            self.keys.append(key)
        if row == len(self._vectors):
            self._vectors = np.resize(self._vectors, (2 * row + 16, len(vector)))
            self._spans = np.resize(self._spans, (2 * row + 16, 2))
        self._vectors[row], self._spans[row] = vector, span

    def discard(self, key: Key) -> None:
        row = self._rows.pop(key, None)
        if row is None:
            return
        last = self.keys.pop()
        if last != key:
            self.keys[row], self._rows[last] = last, row
            self._vectors[row], self._spans[row] = (
                self._vectors[len(self.keys)],
                self._spans[len(self.keys)],
            )
