"""Arrays whose rows come and go."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Generic, TypeVar

import numpy as np

Key = TypeVar("Key", bound=Hashable)


class Table(Generic[Key]):
    """Named columns with a row for each key, packed so that one product scans them all."""

    def __init__(self, **empty: np.ndarray) -> None:
        self.keys: list[Key] = []
        self._rows: dict[Key, int] = {}
        self._columns = empty
        self._room = self._expected = 0

    def __getitem__(self, column: str) -> np.ndarray:
        return self._columns[column][: len(self.keys)]

    def rows_of(self, keys: Iterable[Key]) -> list[int]:
        return sorted(self._rows[key] for key in keys if key in self._rows)

    def expect(self, rows: int) -> None:
        """Saves growing step by step."""
        self._expected = len(self.keys) + rows

    def put(self, keys: Sequence[Key], **columns: np.ndarray) -> None:
        used = len(self.keys)
        self.keys += [key for key in keys if key not in self._rows]
        self._rows.update(zip(self.keys[used:], range(used, len(self.keys)), strict=True))
        if len(self.keys) > self._room:
            self._room = max(len(self.keys), self._expected) * 3 // 2 + 16
            for name, values in columns.items():
                grown = np.empty((self._room, *values.shape[1:]), values.dtype)
                if used:
                    grown[:used] = self._columns[name][:used]
                self._columns[name] = grown
        rows = np.array([self._rows[key] for key in keys])
        for name, values in columns.items():
            self._columns[name][rows] = values

    def discard(self, key: Key) -> None:
        row = self._rows.pop(key, None)
        if row is None:
            return
        last = self.keys.pop()
        if last != key:
            self.keys[row], self._rows[last] = last, row
            for column in self._columns.values():
                column[row] = column[len(self.keys)]
