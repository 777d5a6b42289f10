"""The gallery's records, in memory. Any process can follow them; only the linker changes them."""

from collections import defaultdict
from typing import Any

from streamreid.errors import InputError, StoreError
from streamreid.gallery.records import FORMAT_VERSION, Head, Tracklet, decode, encode
from streamreid.gallery.site import Site
from streamreid.store import Store

HEAD = "head"


class Gallery:
    """Record keys are "<kind>:<name>"; the kinds are the dictionaries below."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.version: int | None = None
        self._clear()

    def _clear(self) -> None:
        self.head = Head()
        self.tracklets: dict[str, Tracklet] = {}
        self.aliases: dict[str, int] = {}  # a merged person's id, to the one it went into
        self.sites: dict[str, Site] = {}  # by space
        self.recordings: dict[str, float] = {}  # by `recording_key`: when it starts
        self.members: dict[int, dict[str, Tracklet]] = defaultdict(dict)
        self.unsaved: dict[str, bytes | None] = {}
        self._tables: dict[str, tuple[dict[str, Any], type]] = {
            "tracklet": (self.tracklets, Tracklet),
            "alias": (self.aliases, int),
            "site": (self.sites, Site),
            "recording": (self.recordings, float),
        }

    def refresh(self) -> bool:
        """Catch up with the store, dropping unsaved writes. Returns whether anything changed."""
        changes = self.store.changes(None if self.unsaved else self.version)
        if changes.complete:
            self._clear()
        if head := changes.records.get(HEAD):
            self.head = decode(head, Head)
            if self.head.format_version > FORMAT_VERSION:
                raise StoreError(
                    f"{self.store.label}: written by a newer streamreid; upgrade to open it"
                )
        for key, data in changes.records.items():
            kind, _, name = key.partition(":")
            if kind in self._tables:
                self._set(kind, name, None if data is None else decode(data, self._tables[kind][1]))
        self.version = changes.version
        return changes.complete or bool(changes.records)

    def write(self, kind: str, name: str, value: object | None) -> None:
        """Change a record here, and note it for the next commit. None deletes it."""
        self._set(kind, name, value)
        self.unsaved[f"{kind}:{name}"] = None if value is None else encode(value)

    def write_head(self, next_person: int) -> None:
        self.head = Head(FORMAT_VERSION, next_person)
        self.unsaved[HEAD] = encode(self.head)

    def _set(self, kind: str, name: str, value: object | None) -> None:
        table = self._tables[kind][0]
        old = table.pop(name, None)
        if value is not None:
            table[name] = value
        if isinstance(old, Tracklet) and old.person is not None:
            del self.members[old.person][name]
            if not self.members[old.person]:
                del self.members[old.person]
        if isinstance(value, Tracklet) and value.person is not None:
            self.members[value.person][name] = value

    def follow_aliases(self, person: int) -> int:
        while str(person) in self.aliases:
            person = self.aliases[str(person)]
        return person

    def resolve(self, person: int) -> int:
        """The id that a person has now, after any merges."""
        current = self.follow_aliases(person)
        if current not in self.members:
            raise InputError(f"no person {person} in the gallery; `streamreid people` lists them")
        return current
