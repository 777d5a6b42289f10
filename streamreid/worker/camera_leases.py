"""One live worker analyses a camera at a time. Any other that has it stands by."""

import logging
import uuid
from collections.abc import Collection

from streamreid.store import Store
from streamreid.store.interface import LEASE_S

log = logging.getLogger(__name__)


class CameraLeases:
    """One thread calls the methods; any may read `held` and `standing_by`."""

    def __init__(self, store: Store) -> None:
        self.held: frozenset[str] = frozenset()
        self.standing_by: frozenset[str] = frozenset()
        self._store = store
        self._owner = uuid.uuid4().hex

    def renew(self, cameras: Collection[str]) -> None:
        """Hold those of these cameras that no other worker does, and give up any others."""
        for name in self.held.difference(cameras):
            self._store.release(self._owner, f"camera:{name}")
        held = frozenset(
            c for c in cameras if self._store.lease(self._owner, LEASE_S, f"camera:{c}")
        )
        standing_by = frozenset(cameras) - held
        for name in sorted(standing_by - self.standing_by):
            log.warning("Another worker is running a camera called %s; standing by", name)
        for name in sorted(held & self.standing_by):
            log.info("Taking over %s", name)
        self.held = held
        self.standing_by = standing_by

    def assume(self, cameras: Collection[str]) -> None:
        """With the store away, go on as before, and analyse any camera that is new."""
        self.held = frozenset(cameras) - self.standing_by
