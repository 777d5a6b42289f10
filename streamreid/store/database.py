"""A private SQLite file that threads and processes share."""

import functools
import os
import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import ParamSpec, TypeVar

from streamreid.core.errors import StoreError, StoreFullError
from streamreid.core.files import replacing

SETTINGS = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = ON;
"""
FREE_BYTES = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"
BUSY_TIMEOUT_S = 30.0
RESERVE_FILE = "reserve"
RESERVE_BYTES = 8_000_000
NO_ROOM_BYTES = 100_000

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def using_reserve(write: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Try a write once more if the disk was full, as the failure has given up the reserve."""

    @functools.wraps(write)
    def twice(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        with suppress(StoreFullError):
            return write(*args, **kwargs)
        return write(*args, **kwargs)

    return twice


class Database:
    """SQLite needs room even to read or delete, so a file beside it holds some in reserve."""

    def __init__(self, path: Path, schema: str) -> None:
        self.label = str(path)
        self._lock = threading.Lock()
        self._reserve = path.with_name(RESERVE_FILE)
        try:
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            with suppress(FileExistsError):  # closing a file drops this process's locks on it
                path.touch(mode=0o600, exist_ok=False)
            self._db = sqlite3.connect(
                path, BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False
            )
        except (OSError, sqlite3.Error) as error:
            raise StoreError(f"{path}: cannot be opened: {error}") from error
        self._prepare(schema)

    def scrub(self) -> None:
        """Empty the write-ahead file, which holds earlier states of each page."""
        with self._lock, suppress(sqlite3.Error):  # the next scrub, or closing, does it too
            self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def require_room(self) -> None:
        """Raise `StoreFullError` if new data would have to go into the reserve."""
        if self._reserve.exists():
            return
        with suppress(OSError):
            if self._free_on_disk() > 2 * RESERVE_BYTES:
                with replacing(self._reserve, private=True) as partial:
                    partial.write_bytes(os.urandom(RESERVE_BYTES // 8) * 8)  # zeros may compress
        with self._transaction() as db:
            reusable_bytes = db.execute(FREE_BYTES).fetchone()[0]
        if not self._reserve.exists() and reusable_bytes < RESERVE_BYTES:
            raise self._full()

    def close(self) -> None:
        """Close the file."""
        with self._lock:
            self._db.close()

    @using_reserve
    def _prepare(self, schema: str) -> None:
        deadline = time.monotonic() + BUSY_TIMEOUT_S
        while True:
            try:
                self._db.executescript(SETTINGS + schema)
                return
            except sqlite3.Error as error:
                # SQLite does not wait for the lock that a change of journal mode needs.
                if _code_of(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise self._failure(error, "cannot be opened: ") from error
            time.sleep(0.01)

    @contextmanager
    def _transaction(self, kind: str = "DEFERRED") -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._db:
                self._db.execute(f"BEGIN {kind}")
                yield self._db
        except sqlite3.Error as error:
            raise self._failure(error) from error

    def _failure(self, error: sqlite3.Error, context: str = "") -> StoreError:
        code = _code_of(error)
        if code == sqlite3.SQLITE_FULL or (
            code == sqlite3.SQLITE_IOERR and self._free_on_disk() < NO_ROOM_BYTES
        ):
            self._reserve.unlink(missing_ok=True)
            return self._full()
        return StoreError(f"{self.label}: {context}{error}")

    def _full(self) -> StoreFullError:
        return StoreFullError(f"{self.label}: the disk is full")

    def _free_on_disk(self) -> int:
        try:
            return shutil.disk_usage(self._reserve.parent).free
        except OSError as error:
            raise StoreError(f"{self.label}: {error.strerror}") from error


def _code_of(error: sqlite3.Error) -> int:
    """The primary result code. Errors of Python's own have none."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
