"""The embedded store: one SQLite file, shared by the processes of one machine."""

import json
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from streamreid.errors import LeaseLostError, StoreError
from streamreid.store.interface import JOURNAL_COMMITS, Changes, Writes

SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS log (id INTEGER PRIMARY KEY AUTOINCREMENT, entry BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS records (key TEXT PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS blobs (key TEXT PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS journal (version INTEGER PRIMARY KEY AUTOINCREMENT, keys TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS lease (one INTEGER PRIMARY KEY, owner TEXT, expires REAL);
"""


class SqliteStore:
    def __init__(self, path: Path) -> None:
        self.label = str(path)
        self._lock = threading.Lock()
        try:
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            path.touch(mode=0o600)
            self._db = sqlite3.connect(path, 30, isolation_level=None, check_same_thread=False)
            self._db.executescript(SCHEMA)
        except (OSError, sqlite3.Error) as error:
            raise StoreError(f"{path}: cannot open the gallery: {error}") from error

    def append(self, entries: Sequence[bytes]) -> str:
        with self._transaction("IMMEDIATE") as db:
            db.executemany("INSERT INTO log (entry) VALUES (?)", zip(entries))
            return str(db.execute("SELECT last_insert_rowid()").fetchone()[0])

    def read(self, limit: int) -> list[tuple[str, bytes]]:
        with self._transaction() as db:
            rows = db.execute("SELECT id, entry FROM log ORDER BY id LIMIT ?", (limit,))
            return [(str(number), entry) for number, entry in rows]

    def is_pending(self, entry_id: str) -> bool:
        with self._transaction() as db:
            return bool(db.execute("SELECT 1 FROM log WHERE id = ?", (entry_id,)).fetchone())

    def commit(self, owner: str, consumed: Sequence[str], records: Writes, blobs: Writes) -> int:
        with self._transaction("IMMEDIATE") as db:
            held = "SELECT 1 FROM lease WHERE owner = ? AND expires > ?"
            if not db.execute(held, (owner, time.time())).fetchone():
                raise LeaseLostError("the linker's lease has run out")
            db.executemany("DELETE FROM log WHERE id = ?", zip(consumed))
            for table, writes in (("records", records), ("blobs", blobs)):
                kept = [(key, value) for key, value in writes.items() if value is not None]
                db.executemany(f"REPLACE INTO {table} VALUES (?, ?)", kept)
                gone = [(key,) for key, value in writes.items() if value is None]
                db.executemany(f"DELETE FROM {table} WHERE key = ?", gone)
            keys = json.dumps(list(records))
            version = db.execute("INSERT INTO journal (keys) VALUES (?)", (keys,)).lastrowid or 0
            db.execute("DELETE FROM journal WHERE version <= ?", (version - JOURNAL_COMMITS,))
            return version

    def changes(self, since: int | None) -> Changes:
        with self._transaction() as db:
            version = db.execute("SELECT coalesce(max(version), 0) FROM journal").fetchone()[0]
            if since is None or not 0 <= version - since <= JOURNAL_COMMITS:
                return Changes(version, dict(db.execute("SELECT key, value FROM records")), True)
            rows = db.execute(
                "SELECT changed.key, records.value FROM (SELECT DISTINCT item.value AS key "
                "FROM journal, json_each(journal.keys) AS item WHERE version > ?) AS changed "
                "LEFT JOIN records USING (key)",
                (since,),
            )
            return Changes(version, dict(rows), False)

    def blobs(self, keys: Sequence[str]) -> list[bytes | None]:
        with self._transaction() as db:
            rows = [
                db.execute("SELECT value FROM blobs WHERE key = ?", (k,)).fetchone() for k in keys
            ]
        return [row and row[0] for row in rows]

    def lease(self, owner: str, seconds: float) -> bool:
        with self._transaction("IMMEDIATE") as db:
            taken = db.execute(
                "INSERT INTO lease VALUES (1, :owner, :now + :seconds) ON CONFLICT DO UPDATE "
                "SET owner = :owner, expires = :now + :seconds WHERE owner = :owner "
                # The second bound frees a lease that a clock step has left far in the future.
                "OR expires NOT BETWEEN :now AND :now + 10 * :seconds",
                {"owner": owner, "now": time.time(), "seconds": seconds},
            )
            return taken.rowcount > 0

    def release(self, owner: str) -> None:
        with self._transaction("IMMEDIATE") as db:
            db.execute("DELETE FROM lease WHERE owner = ?", (owner,))

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def _transaction(self, kind: str = "DEFERRED") -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._db:
                self._db.execute(f"BEGIN {kind}")
                yield self._db
        except sqlite3.Error as error:
            raise StoreError(f"{self.label}: {error}") from error
