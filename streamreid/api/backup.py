"""A whole gallery as one file, which either store can take back."""

import gzip
import itertools
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from streamreid.api.session import Session
from streamreid.core.errors import InputError, StoreError, StoreFullError
from streamreid.core.files import replacing
from streamreid.gallery.entries import Marker
from streamreid.gallery.gallery import HEAD, Gallery
from streamreid.gallery.records import FORMAT_VERSION, Head, decode, encode
from streamreid.store import Store
from streamreid.store.interface import LEASE_S, Events, Writes

MAGIC = "streamreid gallery"
AT_ONCE = 500

# The file is gzip around MessagePack values, each after its length: a header, parts, an empty part.
Header = tuple[str, int]
Part = tuple[dict[str, bytes], dict[str, bytes], dict[int, bytes]]  # records, blobs, events


def export_gallery(session: Session, path: Path) -> int:
    """Workers may go on meanwhile. Returns how many tracklets the file holds."""
    session.note("export", "the whole gallery")
    with suppress(StoreFullError):  # what waits in the log is then left out
        session.send(Marker())
    records = {key: value for key, value in session.store.changes(None).records.items() if value}
    if HEAD not in records:
        raise InputError(f"{session.store.label}: holds no gallery")
    with (
        replacing(path, private=True) as partial,
        partial.open("wb") as raw,
        gzip.GzipFile("", "wb", 1, raw) as file,
    ):
        parts = _parts(session.store, records)
        for value in map(encode, itertools.chain([(MAGIC, FORMAT_VERSION)], parts, [({}, {}, {})])):
            file.write(len(value).to_bytes(8) + value)
    return sum(key.startswith("tracklet:") for key in records)


def import_gallery(session: Session, path: Path) -> int:
    """Into an empty gallery, all or nothing. Returns how many tracklets the file had."""
    store = session.store
    owner = uuid.uuid4().hex
    count = sum(key.startswith("tracklet:") for records, _, _ in _read(path) for key in records)
    gallery = Gallery(store)
    _require_empty(gallery)
    deadline = time.monotonic() + LEASE_S + 1  # a killed import's lease runs out by then
    while not store.lease(owner, LEASE_S):
        if time.monotonic() > deadline:
            raise InputError(f"{store.label}: a worker is using it; stop that first")
        time.sleep(0.1)
    try:
        _require_empty(gallery)
        if gallery.has_fragment:
            gallery.discard_fragment(owner)
        _write(store, owner, gallery.version or 0, _read(path))
    except BaseException:
        with suppress(StoreError):
            gallery.refresh()
            if gallery.has_fragment:
                gallery.discard_fragment(owner)
        raise
    finally:
        store.release(owner)
    return count


def _require_empty(gallery: Gallery) -> None:
    gallery.refresh()
    if gallery.head.format_version:
        raise InputError(
            f"{gallery.store.label}: already holds a gallery; import into an empty one"
        )


def _write(store: Store, owner: str, version: int, parts: Iterator[Part]) -> None:
    """The head and the events go last, together: until then, nobody sees any of it."""

    def commit(records: Writes, blobs: Writes, events: Events) -> None:
        nonlocal version
        store.require_room()
        if not store.lease(owner, LEASE_S) or store.changes(version).version != version:
            raise InputError(f"{store.label}: a worker is using it; stop that first")
        version = store.commit(owner, [], records, blobs, events)

    head: dict[str, bytes] = {}
    unpublished: dict[int, bytes] = {}
    published = _last_event(store)
    for records, blobs, events in parts:
        if HEAD in records:
            head[HEAD] = records.pop(HEAD)
        unpublished |= {number: event for number, event in events.items() if number > published}
        commit(records, blobs, {})
    commit(head, {}, unpublished)


def _parts(store: Store, records: dict[str, bytes]) -> Iterator[Part]:
    names = list(records)
    keys = store.blob_keys()
    for first in range(0, len(names), AT_ONCE):
        yield {name: records[name] for name in names[first : first + AT_ONCE]}, {}, {}
    for first in range(0, len(keys), AT_ONCE):
        some = keys[first : first + AT_ONCE]
        if blobs := {key: blob for key, blob in zip(some, store.blobs(some), strict=True) if blob}:
            yield {}, blobs, {}
    # Events that came after the records would have their numbers given out again.
    last = decode(records[HEAD], Head).next_event - 1
    after = 0
    while events := {n: event for n, event in store.events(after, AT_ONCE) if n <= last}:
        yield {}, {}, events
        after = max(events)


def _last_event(store: Store) -> int:
    last = 0
    while events := store.events(last, AT_ONCE):
        last = events[-1][0]
    return last


def _read(path: Path) -> Iterator[Part]:
    try:
        with gzip.open(path) as file:

            def value() -> bytes:
                return file.read(min(int.from_bytes(file.read(8)), 2**32))

            header: Header = decode(value(), Header)
            if header[0] != MAGIC:
                raise StoreError
            if header[1] > FORMAT_VERSION:
                raise InputError(f"{path}: written by a newer streamreid; upgrade to import it")
            while any(part := decode(value(), Part)):
                yield part
            file.read()  # gzip checks its sum at the end
    except (gzip.BadGzipFile, EOFError, zlib.error, StoreError):
        raise InputError(
            f"{path}: expected a whole file from `streamreid gallery export`"
        ) from None
