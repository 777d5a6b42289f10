"""A private SQLite file that threads and processes share."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from streamreid.core.errors import StoreError

SETTINGS = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = ON;
"""


class Database:
    def __init__(self, path: Path, schema: str) -> None:
        self.label = str(path)
        self._lock = threading.Lock()
        try:
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            if not path.exists():  # closing a file drops this process's locks on it
                path.touch(mode=0o600)
            self._db = sqlite3.connect(path, 30, isolation_level=None, check_same_thread=False)
            self._db.executescript(SETTINGS + schema)
        except (OSError, sqlite3.Error) as error:
            raise StoreError(f"{path}: cannot be opened: {error}") from error

    def scrub(self) -> None:
        """Empty the write-ahead file, which holds earlier states of each page."""
        with self._lock, suppress(sqlite3.Error):  # the next scrub, or closing, does it too
            self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextmanager
    def _transaction(self, kind: str = "DEFERRED") -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._db:
                self._db.execute(f"BEGIN {kind}")
                yield self._db
        except sqlite3.Error as error:
            raise StoreError(f"{self.label}: {error}") from error
