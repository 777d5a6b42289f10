"""A worker's side of the gallery: it sends entries, and links them if nobody else does."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from msgspec import Raw
from msgspec.structs import replace

from streamreid.core.errors import StoreDownError, StoreError, StoreFullError
from streamreid.gallery.entries import Begin, Finish, Problem, Reanalysis, Update
from streamreid.gallery.records import EmbeddingSpace, decode, encode
from streamreid.linking.linker import ENTRIES_AT_ONCE, LEASE_S, Linker
from streamreid.store.spool import Spool
from streamreid.worker.clock import Clock

MAX_IN_MEMORY = 20_000  # tracklets that neither the store nor the spool would take
RETRY_S = 2.0
FULL = "the store is full, so nobody new is linked or matched with a watch; make room"
log = logging.getLogger(__name__)


class Publisher:
    """While the store is away, each tracklet's latest update waits in the spool.

    `prepare` is called when the store first answers, before anything is sent. It may read the
    gallery, and returns `begin` as it is to be stored.
    """

    def __init__(
        self,
        linker: Linker,
        begin: Begin,
        spool: Spool | None = None,
        prepare: Callable[[Begin], Begin] = lambda begin: begin,
    ) -> None:
        self.linker = linker
        self._store = linker.gallery.store
        self._spool = spool
        self.clock = Clock(self._store)
        self.spooled = spool.count() if spool else 0
        self._begins = {begin.space.id: Begin(begin.space)}
        self._waiting: dict[str, Update] = {}
        self._retry_at: float | None = None
        self._full = False
        self._problem = ""
        self._unsent_begin: Begin | None = begin
        self._prepare = prepare
        self.send([])

    @property
    def connected(self) -> bool:
        """Whether the store answers, even if it is full."""
        return self._retry_at is None or self._full

    @property
    def waiting(self) -> int:
        """How many updates the store has not taken yet."""
        return self.spooled + len(self._waiting)

    def announce(self, space: EmbeddingSpace) -> None:
        """Updates in this space will follow."""
        self._begins = self._begins | {space.id: Begin(space)}

    def send(self, updates: Sequence[Update]) -> None:
        """Deliver these and any that wait, or keep them for later."""
        for update in updates:
            key = update.tracklet.key
            self._waiting[key] = with_picture(update, self._waiting.get(key))
        try:
            if not self._retry_at or time.monotonic() >= self._retry_at:
                self._deliver()
                if self._retry_at:
                    log.info("%s is back", self._store.label)
                self._retry_at = None
                self._full = False
        except StoreFullError as error:
            self._go_on_while_full(error)
            self._retry_at = time.monotonic() + RETRY_S
        except StoreError as error:
            # An outage has many messages; but a store that is back may refuse the password.
            problem = "down" if isinstance(error, StoreDownError) else str(error)
            if self.connected or problem != self._problem:
                log.warning("%s; keeping tracklets until it is back", error)
            self._problem = problem
            self._full = False
            self._retry_at = time.monotonic() + RETRY_S
        self._set_aside()

    def replace_results(self, entry: Reanalysis) -> None:
        """Raises `StoreError` unless it is stored. It is never spooled, as it must come first."""
        self._store.append([*map(encode, self._begins.values()), encode(entry)])

    def finish(self, cameras: Sequence[str] = ()) -> None:
        """Return once everything sent has been linked, by this linker or another."""
        try:
            self._deliver()
        except StoreError as error:
            self._set_aside()
            lost = f"; {len(self._waiting)} could not be stored" * bool(self._waiting)
            raise StoreError(
                f"{error}; {self.spooled} updates wait on disk for the next run{lost}"
            ) from error
        last = self._store.append([encode(Finish(tuple(cameras)))], essential=True)
        deadline = time.monotonic() + 5 * LEASE_S
        while self._store.is_pending(last):
            if time.monotonic() > deadline:
                log.warning(
                    "The linker is behind; the last tracklets are stored and will be linked"
                )
                break
            if not self._step():
                time.sleep(0.05)
        self.linker.gallery.refresh()
        self.linker.release()

    def _go_on_while_full(self, error: StoreFullError) -> None:
        """Commands and retention make room, so the linker keeps working."""
        with suppress(StoreError):
            if not self._full:
                self._full = True
                log.warning("%s; keeping tracklets until there is room", error)
                self._store.append([encode(Problem(FULL))], essential=True)
            self._step()

    def _step(self) -> int:
        return self.linker.step(self.clock.now(), self.clock.trusted)

    def _deliver(self) -> None:
        self.clock.synchronise()
        if self._unsent_begin:
            self._store.append([encode(self._prepare(self._unsent_begin))], essential=True)
            self._unsent_begin = None
        while self.spooled and self._spool:
            if spooled := self._spool.oldest(ENTRIES_AT_ONCE // 4):
                self._store.append([entry for row in spooled.values() for entry in _unpack(row)])
                self._spool.remove(list(spooled))
                self._step()
            self.spooled = self._spool.count()
        if self._waiting:
            # The store may have been emptied since we began, and would not know our model.
            spaces = {update.tracklet.space for update in self._waiting.values()}
            entries = [*(self._begins[space] for space in spaces), *self._waiting.values()]
            self._store.append([encode(entry) for entry in entries])
            self._waiting.clear()
        while self._step() == ENTRIES_AT_ONCE:
            pass

    def _set_aside(self) -> None:
        if self._spool and self._waiting:
            with suppress(StoreError):  # the disk is full too
                entries = {}
                for key, update in self._waiting.items():
                    if not update.thumbnail_jpeg and (earlier := self._spool.get(key)):
                        update = with_picture(update, decode(earlier, tuple[Begin, Update])[1])
                    entries[key] = encode((self._begins[update.tracklet.space], update))
                self._spool.put(entries)
                self._waiting.clear()
                self.spooled = self._spool.count()
        while len(self._waiting) > MAX_IN_MEMORY:
            oldest = next(iter(self._waiting))
            log.error("Too much is waiting for the store: dropped %s", oldest)
            del self._waiting[oldest]


def _unpack(row: bytes) -> list[bytes]:
    """The log entries in a row of the spool. The linker sets aside any that it cannot read."""
    try:
        return [bytes(entry) for entry in decode(row, list[Raw])]
    except StoreError:
        return [row]


def with_picture(update: Update, earlier: Update | None) -> Update:
    """An update that stands for an earlier one too, which was never sent."""
    if earlier and not update.thumbnail_jpeg:
        return replace(update, thumbnail_jpeg=earlier.thumbnail_jpeg)
    return update
