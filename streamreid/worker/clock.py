"""One time for all workers: the store's, whatever this machine's clock says or does."""

import time
from contextlib import suppress

from streamreid.core.errors import StoreDownError
from streamreid.store import Store

STEP_S = 1.0  # a larger change of the store's clock is a step, not drift
MAX_ROUND_TRIP_S = 0.5
DISTRUSTED_STEP_S = 3600.0
DISTRUST_S = 6 * 3600.0


class Clock:
    """Frames carry `time.monotonic()`, and `offset` takes that to the store's time."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.offset = time.time() - time.monotonic()
        with suppress(StoreDownError):  # this machine's clock serves until the store is back
            self.offset = store.time() - time.monotonic()
        self.steps = 0
        self._trusted_from = 0.0

    def now(self) -> float:
        """The store's time, without asking it."""
        return time.monotonic() + self.offset

    @property
    def trusted(self) -> bool:
        """A clock that has just leapt may be wrong, and would expire everything."""
        return time.monotonic() >= self._trusted_from

    def synchronise(self) -> None:
        """Ask the store, and follow its drift gently or its step at once."""
        asked = time.monotonic()
        theirs = self._store.time()
        answered = time.monotonic()
        if answered - asked > MAX_ROUND_TRIP_S:
            return
        change = theirs - (asked + answered) / 2 - self.offset
        if change > DISTRUSTED_STEP_S:
            self._trusted_from = answered + DISTRUST_S
        stepped = abs(change) > STEP_S
        self.steps += stepped
        self.offset += change if stepped else change / 20
