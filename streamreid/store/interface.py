"""What the gallery needs from storage."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

JOURNAL_COMMITS = 10_000  # a reader further behind than this loads everything again

LINKER = "linker"  # the lease that allows a commit
LEASE_S = 6.0

Writes = Mapping[str, bytes | None]  # None deletes the key
Events = Mapping[int, bytes | None]  # by number, which only rises; None deletes one


@dataclass(frozen=True, slots=True)
class Changes:
    """Records as of a version. None marks one that was deleted."""

    version: int
    records: dict[str, bytes | None]
    complete: bool  # these are all the records; forget any others


class Store(Protocol):
    """Every call raises `StoreError` when the store cannot be reached or written."""

    label: str  # safe to show

    def append(self, entries: Sequence[bytes], essential: bool = False) -> str:
        """Add one or more entries to the log, all or none, and return the last one's id.

        A full store raises `StoreFullError`, unless they are `essential`: small, and needed to
        read it or to free space. Commits, notes and leases are all essential.
        """

    def require_room(self) -> None:
        """Raise `StoreFullError` if the store should take no new data."""

    def read(self, limit: int) -> list[tuple[str, bytes]]:
        """The oldest (id, entry) pairs that no commit has consumed."""

    def is_pending(self, entry_id: str) -> bool:
        """Whether no commit has consumed this entry yet."""

    def backlog(self) -> int:
        """How many entries are pending."""

    def commit(
        self, owner: str, consumed: Sequence[str], records: Writes, blobs: Writes, events: Events
    ) -> int:
        """Write and consume in one transaction, and return the new version.

        Raises `LeaseLostError`, and writes nothing, unless `owner` holds the lease.
        """

    def changes(self, since: int | None) -> Changes:
        """The records written after a version; all of them for None."""

    def blobs(self, keys: Sequence[str]) -> list[bytes | None]:
        """Each key's blob, or None."""

    def blob_keys(self) -> list[str]:
        """The keys of all blobs."""

    def events(self, after: int, limit: int) -> list[tuple[int, bytes]]:
        """The (number, event) pairs that follow a number, in order."""

    def post(self, topic: str, notes: Writes, seconds: float) -> None:
        """Leave notes that expire. This needs no lease."""

    def notes(self, topic: str, names: Sequence[str] | None = None) -> dict[str, bytes]:
        """A topic's notes that have not expired; all of them, or those named."""

    def lease(self, owner: str, seconds: float, name: str = LINKER) -> bool:
        """Take or renew a lease, unless another owner has it."""

    def release(self, owner: str, name: str = LINKER) -> None:
        """Give up a lease, if `owner` has it."""

    def time(self) -> float:
        """The clock that all users of this store share."""

    def scrub(self) -> None:
        """Overwrite deleted bytes that linger in the store's files, as far as it allows."""

    def risks(self) -> list[str]:
        """Settings of the store under which it can lose data."""

    def close(self) -> None:
        """Close the connection."""
