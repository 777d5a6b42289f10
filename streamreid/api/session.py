"""A connection to the gallery: reading it, and sending commands through its log."""

import copy
import getpass
import logging
import math
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, Self

from streamreid.config import Config
from streamreid.core.errors import InputError, NotFoundError, StoreError, StoreFullError
from streamreid.gallery import erasure
from streamreid.gallery.entries import Action, AddModel, AddWatch, Command, Embedded, Entry
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.records import EmbeddingSpace, decode, encode
from streamreid.gallery.settings import LinkSettings
from streamreid.linking.linker import LEASE_S, REFUSALS, SWEEP_EVERY_S, Linker
from streamreid.search.index import Index
from streamreid.store import open_store
from streamreid.worker.clock import Clock

if TYPE_CHECKING:
    from streamreid.api.photos import PersonFinder
    from streamreid.appearance.encoder import Encoder
    from streamreid.models.selection import Models

PATIENCE_S = 5 * LEASE_S
MAX_DETAIL = 500
log = logging.getLogger(__name__)


class Shared:
    """What the sessions of one process have in common. Each part is made when it is first used."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.settings = LinkSettings()
        self.lock = threading.RLock()
        self.gallery = Gallery(open_store(config.data_dir, config.redis_url))
        self.clock = Clock(self.gallery.store)
        self.expired_at = -math.inf
        self._opened: tuple[Encoder, EmbeddingSpace] | None = None
        self.complete_space = ""  # the last in which stored tracklets were all described
        self._opening = threading.Lock()

    @cached_property
    def index(self) -> Index:
        """The search index."""
        return Index(self.gallery, self.settings)

    @cached_property
    def linker(self) -> Linker:
        """For standing in while no worker links."""
        return Linker(self.gallery, self.settings)

    @cached_property
    def models(self) -> "Models":
        """Which models the gallery uses."""
        from streamreid.models.selection import Models

        return Models(self.config, self.gallery)

    @cached_property
    def finder(self) -> "PersonFinder":
        """Finds people in users' photos."""
        from streamreid.api.photos import PersonFinder

        return PersonFinder(self.config)

    def encoder(self) -> tuple["Encoder", EmbeddingSpace]:
        """The model in use, as of the last reading."""
        with self._opening:
            if not self._opened or self._opened[1].id != self.models.current.space_id:
                self._opened = self.models.open()
            return self._opened


class Session:
    """Safe to use from several threads. `user` is the name in the audit log."""

    def __init__(self, config: Config | None = None, user: str | None = None) -> None:
        self.config = config or Config()
        self.user = user or _login_name()
        self.shared = Shared(self.config)
        self.store = self.shared.gallery.store

    def as_user(self, user: str) -> Self:
        """The same connection, under another name in the audit log."""
        session = copy.copy(self)
        session.user = user
        return session

    @contextmanager
    def reading(self) -> Iterator[Gallery]:
        """The gallery as the linker has committed it by now, without what has expired."""
        with self.shared.lock:
            self.shared.gallery.refresh()
            self._expire()
            yield self.shared.gallery

    def note(self, name: str, detail: str) -> None:
        """Add to the audit log, without waiting for the linker."""
        try:
            self.store.append([encode(self._command(name, detail, None))], essential=True)
        except StoreFullError as error:  # reading must go on
            log.warning("%s, so this is not audited: %s by %s", error, name, self.user)

    def command(self, name: str, detail: str, action: Action) -> None:
        """Returns once it has been carried out, and raises if it was refused."""
        command = self._command(name, detail, action)
        self.send(command)
        if refusal := self.store.notes(REFUSALS, [command.ticket]).get(command.ticket):
            kind, text = decode(refusal, tuple[str, str])
            raise (NotFoundError if kind == NotFoundError.__name__ else InputError)(text)
        with self.shared.lock:
            if command.ticket not in self.shared.gallery.audit:
                raise StoreError("the command was lost, or could not be read; see the alerts")

    def send(self, entry: Entry) -> None:
        """Returns once the entry has been consumed. If no worker is linking, this does."""
        content = entry.action if isinstance(entry, Command) else entry
        essential = not isinstance(content, AddModel | AddWatch | Embedded)
        with self.reading():  # a newer format is refused before anything is written
            last = self.store.append([encode(entry)], essential)
        deadline = time.monotonic() + PATIENCE_S
        while self.store.is_pending(last):
            if self.stand_in(self.store.time(), sweep=False):
                continue
            if time.monotonic() > deadline:
                raise StoreError("the linker is behind; the command is stored, and will be run")
            time.sleep(0.02)
        with self.shared.lock:
            self.shared.gallery.refresh()

    def stand_in(self, now: float, sweep: bool) -> int:
        """Work through the log if no worker holds the lease, and leave the lease free again."""
        with self.shared.lock:
            linker = self.shared.linker
            consumed = 0
            try:
                while count := linker.step(now, sweep):
                    consumed += count
            finally:
                if linker.leading:
                    linker.release()
        return consumed

    def close(self) -> None:
        """Close the connection to the store."""
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _expire(self) -> None:
        """Apply retention, if no worker or server has been there to do it."""
        shared = self.shared
        if time.monotonic() - shared.expired_at < SWEEP_EVERY_S:
            return
        shared.clock.synchronise()
        now = shared.clock.now()
        with suppress(StoreFullError):
            while shared.clock.trusted and erasure.is_overdue(shared.gallery, now):
                version = shared.gallery.version
                self.stand_in(now, sweep=True)
                if shared.gallery.version == version:  # whoever has the lease sees to it
                    break
        shared.gallery.refresh()
        shared.expired_at = time.monotonic()

    def _command(self, name: str, detail: str, action: Action) -> Command:
        ticket = uuid.uuid4().hex[:16]
        return Command(ticket, self.user, name, detail[:MAX_DETAIL], self.store.time(), action)


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "local"
