"""A worker's side of the gallery: it sends updates, and links them if nobody else does."""

import logging
import time

from msgspec.structs import replace

from streamreid.errors import StoreError
from streamreid.gallery.linker import ENTRIES_AT_ONCE, LEASE_S, Linker
from streamreid.gallery.records import Begin, Entry, Finish, Update, encode

MAX_WAITING = 50_000  # tracklets, about 250 MB
RETRY_S = 2.0
log = logging.getLogger(__name__)


class Uplink:
    """While the store is away, each tracklet's latest update waits in memory."""

    def __init__(self, linker: Linker, begin: Begin) -> None:
        self._linker, self._store, self._space = linker, linker.gallery.store, begin.space
        self._waiting: dict[str, Update] = {}
        self._retry_at: float | None = None
        self._store.append([encode(begin)])
        linker.step(time.time())

    def send(self, updates: list[Update]) -> None:
        for update in updates:
            earlier = self._waiting.get(update.tracklet.key)
            if earlier and not update.thumbnail_jpeg:
                update = replace(update, thumbnail_jpeg=earlier.thumbnail_jpeg)
            self._waiting[update.tracklet.key] = update
        while len(self._waiting) > MAX_WAITING:
            log.error(
                "Too much is waiting for the store: dropped %s", oldest := next(iter(self._waiting))
            )
            del self._waiting[oldest]
        if self._retry_at and time.monotonic() < self._retry_at:
            return
        try:
            self._deliver()
        except StoreError as error:
            if not self._retry_at:
                log.warning("%s; keeping tracklets until it is back", error)
            self._retry_at = time.monotonic() + RETRY_S
        else:
            if self._retry_at:
                log.info("%s is back", self._store.label)
            self._retry_at = None

    def finish(self) -> None:
        """Return once everything sent has been linked, by this linker or another."""
        try:
            self._deliver()
        except StoreError as error:
            raise StoreError(
                f"{error}; {len(self._waiting)} tracklets could not be stored"
            ) from error
        last = self._store.append([encode(Finish())])
        deadline = time.monotonic() + 5 * LEASE_S
        while self._store.is_pending(last):
            if time.monotonic() > deadline:
                log.warning(
                    "The linker is behind; the last tracklets are stored and will be linked"
                )
                break
            if not self._linker.step(time.time()):
                time.sleep(0.05)
        self._linker.gallery.refresh()
        self._linker.release()

    def _deliver(self) -> None:
        if self._waiting:
            # The store may have been emptied since we began, and would not know our model.
            entries: list[Entry] = [Begin(self._space), *self._waiting.values()]
            self._store.append([encode(entry) for entry in entries])
            self._waiting.clear()
        while self._linker.step(time.time()) == ENTRIES_AT_ONCE:
            pass
