"""A connection to the gallery: reading it, and sending commands through its log."""

import copy
import getpass
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Self

from streamreid.config import Config
from streamreid.core.errors import InputError, NotFoundError, StoreError
from streamreid.gallery.entries import Action, Command, Entry
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.records import EmbeddingSpace, decode, encode
from streamreid.linking.linker import LEASE_S, REFUSALS, Linker
from streamreid.search.index import Index
from streamreid.store import open_store

if TYPE_CHECKING:
    from streamreid.api.photos import PersonFinder
    from streamreid.appearance.encoder import Encoder
    from streamreid.models.selection import Models

PATIENCE_S = 5 * LEASE_S
MAX_DETAIL = 500


class Shared:
    """What the sessions of one process have in common. Each part is made when it is first used."""

    def __init__(self, config: Config) -> None:
        self.config, self.lock = config, threading.RLock()
        self.gallery = Gallery(open_store(config.data_dir, config.redis_url))
        self._opened: tuple[str | None, Encoder, EmbeddingSpace] | None = None
        self._opening = threading.Lock()

    @cached_property
    def index(self) -> Index:
        return Index(self.gallery)

    @cached_property
    def linker(self) -> Linker:
        return Linker(self.gallery)

    @cached_property
    def models(self) -> "Models":
        from streamreid.models.selection import Models

        return Models(self.config, self.gallery)

    @cached_property
    def finder(self) -> "PersonFinder":
        from streamreid.api.photos import PersonFinder

        return PersonFinder(self.config)

    def encoder(self) -> tuple["Encoder", EmbeddingSpace]:
        """The model in use, as of the last reading."""
        with self._opening:
            if not self._opened or self._opened[0] != self.models.current:
                model = self.models.current
                self._opened = model, *self.models.open(model)
            return self._opened[1:]


class Session:
    """Safe to use from several threads. `user` is the name in the audit log."""

    def __init__(self, config: Config | None = None, user: str | None = None) -> None:
        self.config, self.user = config or Config(), user or _login_name()
        self.shared = Shared(self.config)
        self.store = self.shared.gallery.store

    def as_user(self, user: str) -> Self:
        session = copy.copy(self)
        session.user = user
        return session

    @contextmanager
    def reading(self) -> Iterator[Gallery]:
        """The gallery as the linker has committed it by now."""
        with self.shared.lock:
            self.shared.gallery.refresh()
            yield self.shared.gallery

    def note(self, name: str, detail: str) -> None:
        """Add to the audit log, without waiting for the linker."""
        self.store.append([encode(self._command(name, detail, None))])

    def command(self, name: str, detail: str, action: Action) -> None:
        """Returns once it has been carried out, and raises if it was refused."""
        command = self._command(name, detail, action)
        self.send(command)
        if refusal := self.store.notes(REFUSALS, [command.ticket]).get(command.ticket):
            kind, text = decode(refusal, tuple[str, str])
            raise (NotFoundError if kind == NotFoundError.__name__ else InputError)(text)

    def send(self, entry: Entry) -> None:
        """Returns once the entry has been consumed. If no worker is linking, this does."""
        with self.reading():  # a newer format is refused before anything is written
            last = self.store.append([encode(entry)])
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
            linker, consumed = self.shared.linker, 0
            try:
                while count := linker.step(now, sweep):
                    consumed += count
            finally:
                if linker.leading:
                    linker.release()
        return consumed

    def close(self) -> None:
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _command(self, name: str, detail: str, action: Action) -> Command:
        ticket = uuid.uuid4().hex[:16]
        return Command(ticket, self.user, name, detail[:MAX_DETAIL], self.store.time(), action)


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "local"
