"""What the gallery needs from storage."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

JOURNAL_COMMITS = 10_000  # a reader further behind than this loads everything again

Writes = Mapping[str, bytes | None]  # None deletes the key


@dataclass(frozen=True, slots=True)
class Changes:
    version: int
    records: Writes
    complete: bool  # these are all the records; forget any others


class Store(Protocol):
    """Every call raises `StoreError` when the store cannot be reached or written."""

    label: str  # safe to show

    def append(self, entries: Sequence[bytes]) -> str:
        """Add one or more entries to the log, and return the last one's id."""

    def read(self, limit: int) -> list[tuple[str, bytes]]:
        """The oldest (id, entry) pairs that no commit has consumed."""

    def is_pending(self, entry_id: str) -> bool: ...

    def commit(self, owner: str, consumed: Sequence[str], records: Writes, blobs: Writes) -> int:
        """Write and consume in one transaction, and return the new version.

        Raises `LeaseLostError`, and writes nothing, unless `owner` holds the lease.
        """

    def changes(self, since: int | None) -> Changes:
        """The records written after a version; all of them for None."""

    def blobs(self, keys: Sequence[str]) -> list[bytes | None]: ...

    def lease(self, owner: str, seconds: float) -> bool:
        """Take or renew the right to commit, unless another owner has it."""

    def release(self, owner: str) -> None: ...

    def close(self) -> None: ...
