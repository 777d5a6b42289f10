"""Log entries that wait on this machine's disk while the store is away."""

import logging
from collections.abc import Mapping
from pathlib import Path

from streamreid.store.database import Database

MAX_BYTES = 2_000_000_000
SCHEMA = """
CREATE TABLE IF NOT EXISTS spool (
    id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT UNIQUE, entry BLOB NOT NULL
);
"""
USED_BYTES = """
SELECT (page_count - freelist_count) * page_size
FROM pragma_page_count, pragma_freelist_count, pragma_page_size
"""
log = logging.getLogger(__name__)


class Spool(Database):
    """Holds the latest entry for each key. The workers of one machine share it."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, SCHEMA)

    def put(self, entries: Mapping[str, bytes]) -> None:
        """Keep these entries, in place of any with the same keys."""
        self.require_room()
        with self._transaction("IMMEDIATE") as db:
            db.executemany("REPLACE INTO spool (key, entry) VALUES (?, ?)", entries.items())
            if db.execute(USED_BYTES).fetchone()[0] > MAX_BYTES:
                oldest = (
                    "SELECT id FROM spool ORDER BY id LIMIT (SELECT count(*) / 20 + 1 FROM spool)"
                )
                dropped = db.execute(f"DELETE FROM spool WHERE id IN ({oldest})").rowcount
                log.error("%s is full: dropped its %d oldest tracklets", self.label, dropped)

    def get(self, key: str) -> bytes | None:
        """The entry that waits under a key."""
        with self._transaction() as db:
            row = db.execute("SELECT entry FROM spool WHERE key = ?", (key,)).fetchone()
        return row and row[0]

    def oldest(self, limit: int) -> dict[int, bytes]:
        """The entries that have waited longest, by id."""
        with self._transaction() as db:
            return dict(db.execute("SELECT id, entry FROM spool ORDER BY id LIMIT ?", (limit,)))

    def remove(self, ids: list[int]) -> None:
        """Drop entries that the store has taken."""
        with self._transaction("IMMEDIATE") as db:
            db.executemany("DELETE FROM spool WHERE id = ?", zip(ids))
        self.scrub()

    def count(self) -> int:
        """How many entries wait."""
        with self._transaction() as db:
            return int(db.execute("SELECT count(*) FROM spool").fetchone()[0])
