"""A whole gallery as one file, which either store can take back."""

import gzip
import itertools
import uuid
import zlib
from collections.abc import Iterator
from pathlib import Path

from streamreid.api.session import Session
from streamreid.core.errors import InputError, StoreError
from streamreid.core.files import replacing
from streamreid.gallery.entries import Marker
from streamreid.gallery.gallery import HEAD
from streamreid.gallery.records import FORMAT_VERSION, Head, decode, encode
from streamreid.store import Store

MAGIC = "streamreid gallery"
AT_ONCE, LEASE_S = 500, 60.0

# The file is gzip around MessagePack values, each after its length: a header, parts, an empty part.
Header = tuple[str, int]
Part = tuple[dict[str, bytes], dict[str, bytes], dict[int, bytes]]  # records, blobs, events


def export_gallery(session: Session, path: Path) -> int:
    """Workers may go on meanwhile. Returns how many tracklets the file holds."""
    session.note("export", "the whole gallery")
    session.send(Marker())
    records = {key: value for key, value in session.store.changes(None).records.items() if value}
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
    """Into an empty gallery. The file is checked whole first. Returns how many tracklets it had."""
    store, owner = session.store, uuid.uuid4().hex
    keys = {key for records, _, _ in _read(path) for key in records}
    present = store.changes(None).records.keys()
    # An import that was cut off has no head yet, and may be run again.
    if present - keys or HEAD in present:
        raise InputError(f"{store.label}: already holds a gallery; import into an empty one")
    head: dict[str, bytes] = {}
    published = _last_event(store)
    try:
        for records, blobs, events in _read(path):
            if not store.lease(owner, LEASE_S):
                raise InputError(f"{store.label}: a worker is using it; stop that first")
            head |= {HEAD: records.pop(HEAD)} if HEAD in records else {}
            store.commit(
                owner, [], records, blobs, {n: e for n, e in events.items() if n > published}
            )
        store.commit(owner, [], head, {}, {})
    finally:
        store.release(owner)
    return sum(key.startswith("tracklet:") for key in keys)


def _parts(store: Store, records: dict[str, bytes]) -> Iterator[Part]:
    names, keys = list(records), store.blob_keys()
    for first in range(0, len(names), AT_ONCE):
        yield {name: records[name] for name in names[first : first + AT_ONCE]}, {}, {}
    for first in range(0, len(keys), AT_ONCE):
        some = keys[first : first + AT_ONCE]
        if blobs := {key: blob for key, blob in zip(some, store.blobs(some), strict=True) if blob}:
            yield {}, blobs, {}
    # Events that came after the records would have their numbers given out again.
    last, after = decode(records[HEAD], Head).next_event - 1, 0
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
