"""The embedded store: one SQLite file, shared by the processes of one machine."""

import json
import time
from collections.abc import Sequence
from pathlib import Path

from streamreid.core.errors import LeaseLostError
from streamreid.store.database import Database, using_reserve
from streamreid.store.interface import JOURNAL_COMMITS, LINKER, Changes, Events, Writes

SCHEMA = """
CREATE TABLE IF NOT EXISTS log (id INTEGER PRIMARY KEY AUTOINCREMENT, entry BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS records (key TEXT PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS blobs (key TEXT PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS journal (version INTEGER PRIMARY KEY AUTOINCREMENT, keys TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS events (key INTEGER PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS leases (name TEXT PRIMARY KEY, owner TEXT, expires REAL);
CREATE TABLE IF NOT EXISTS notes (topic, name, expires REAL, value BLOB, PRIMARY KEY (topic, name));
"""


class SqliteStore(Database):
    """A `Store` in one file."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, SCHEMA)

    @using_reserve
    def append(self, entries: Sequence[bytes], essential: bool = False) -> str:
        if not essential:
            self.require_room()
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

    def backlog(self) -> int:
        with self._transaction() as db:
            return int(db.execute("SELECT count(*) FROM log").fetchone()[0])

    @using_reserve
    def commit(
        self, owner: str, consumed: Sequence[str], records: Writes, blobs: Writes, events: Events
    ) -> int:
        with self._transaction("IMMEDIATE") as db:
            held = "SELECT 1 FROM leases WHERE name = ? AND owner = ? AND expires > ?"
            if not db.execute(held, (LINKER, owner, time.time())).fetchone():
                raise LeaseLostError("the linker's lease has run out")
            db.executemany("DELETE FROM log WHERE id = ?", zip(consumed))
            for table, writes in (("records", records), ("blobs", blobs), ("events", events)):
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

    def blob_keys(self) -> list[str]:
        with self._transaction() as db:
            return [key for (key,) in db.execute("SELECT key FROM blobs")]

    def events(self, after: int, limit: int) -> list[tuple[int, bytes]]:
        with self._transaction() as db:
            query = "SELECT key, value FROM events WHERE key > ? ORDER BY key LIMIT ?"
            return db.execute(query, (after, limit)).fetchall()

    @using_reserve
    def post(self, topic: str, notes: Writes, seconds: float) -> None:
        with self._transaction("IMMEDIATE") as db:
            rows = [(topic, name, time.time() + seconds, value) for name, value in notes.items()]
            db.executemany("REPLACE INTO notes VALUES (?, ?, ?, ?)", rows)
            db.execute("DELETE FROM notes WHERE expires < ? OR value IS NULL", (time.time(),))

    def notes(self, topic: str, names: Sequence[str] | None = None) -> dict[str, bytes]:
        with self._transaction() as db:
            rows = db.execute(
                "SELECT name, value FROM notes WHERE topic = :topic AND expires > :now "
                "AND (:names = 'null' OR name IN (SELECT value FROM json_each(:names)))",
                {"topic": topic, "now": time.time(), "names": json.dumps(names)},
            )
            return dict(rows)

    @using_reserve
    def lease(self, owner: str, seconds: float, name: str = LINKER) -> bool:
        with self._transaction("IMMEDIATE") as db:
            taken = db.execute(
                "INSERT INTO leases VALUES (:name, :owner, :now + :seconds) "
                "ON CONFLICT (name) DO UPDATE "  # before 3.35, SQLite needs the column named
                "SET owner = :owner, expires = :now + :seconds WHERE owner = :owner "
                # The second bound frees a lease that a clock step has left far in the future.
                "OR expires NOT BETWEEN :now AND :now + 10 * :seconds",
                {"name": name, "owner": owner, "now": time.time(), "seconds": seconds},
            )
            return taken.rowcount > 0

    @using_reserve
    def release(self, owner: str, name: str = LINKER) -> None:
        with self._transaction("IMMEDIATE") as db:
            db.execute("DELETE FROM leases WHERE name = ? AND owner = ?", (name, owner))

    def time(self) -> float:
        return time.time()

    def risks(self) -> list[str]:
        return []
