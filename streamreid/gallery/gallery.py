"""The gallery's records, in memory. Any process can follow them; only the linker changes them."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal

from msgspec.structs import replace

from streamreid.core.errors import InputError, NotFoundError, StoreError
from streamreid.gallery.analyses import Analysis, Trace
from streamreid.gallery.entries import DataLost
from streamreid.gallery.records import (
    FORMAT_VERSION,
    AuditEntry,
    Correction,
    Head,
    ModelChoice,
    StoredModel,
    Tracklet,
    decode,
    encode,
)
from streamreid.gallery.settings import Policy
from streamreid.gallery.site import Site
from streamreid.gallery.watch_records import Alert, CameraRecord, Watch
from streamreid.store import Store
from streamreid.store.interface import LEASE_S

HEAD = "head"
DISCARDED_AT_ONCE = 500

Before = dict[str, Tracklet | None]  # tracklets that have changed, as they were


@dataclass(slots=True)
class Unsaved:
    """What the next commit writes. None deletes."""

    records: dict[str, Any] = field(default_factory=dict)
    blobs: dict[str, bytes | None] = field(default_factory=dict)
    events: dict[int, bytes | None] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.records or self.blobs or self.events)


class Gallery:
    """Record keys are "<kind>:<name>"; the kinds are the dictionaries below."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.tracklets: dict[str, Tracklet] = {}
        self.loss: DataLost | None = None  # set by `refresh`, and cleared by whoever reports it
        self._followers: list[Before] = []
        self._clear()

    def _clear(self) -> None:
        for follower in self._followers:
            follower.update(self.tracklets | follower)
        self.version: int | None = None  # None while the records are being loaded
        self.head = Head()
        self.has_fragment = False  # of an import that has not finished; it is not loaded
        self.tracklets = {}
        self.aliases: dict[str, int] = {}  # a merged person's id, to the one it went into
        self.sites: dict[str, Site] = {}  # by space
        self.recordings: dict[str, float] = {}  # by `recording_key`: when it starts
        self.analyses: dict[str, Analysis] = {}  # by `recording_key`
        self.traces: dict[str, Trace] = {}  # by erased tracklet
        self.erased: dict[str, float] = {}  # tracklets whose updates are dropped, and since when
        self.unreadable: dict[str, float] = {}  # log entries that were set aside, and when
        self.watches: dict[str, Watch] = {}
        self.alerts: dict[str, Alert] = {}
        self.cameras: dict[str, CameraRecord] = {}
        self.audit: dict[str, AuditEntry] = {}
        self.corrections: dict[str, Correction] = {}  # by number
        self.models: dict[str, StoredModel] = {}
        self.promoted: dict[str, tuple[str, ...]] = {}  # by configured model
        self.choices: dict[str, ModelChoice] = {}  # "current", and "previous" for a rollback
        self.members: dict[int, dict[str, Tracklet]] = defaultdict(dict)
        self.unsaved = Unsaved()
        self._policies: dict[str, Policy] = {}
        self._tables: dict[str, tuple[dict[str, Any], Any]] = {
            "tracklet": (self.tracklets, Tracklet),
            "alias": (self.aliases, int),
            "site": (self.sites, Site),
            "recording": (self.recordings, float),
            "analysis": (self.analyses, Analysis),
            "trace": (self.traces, Trace),
            "erased": (self.erased, float),
            "unreadable": (self.unreadable, float),
            "watch": (self.watches, Watch),
            "alert": (self.alerts, Alert),
            "camera": (self.cameras, CameraRecord),
            "audit": (self.audit, AuditEntry),
            "correction": (self.corrections, Correction),
            "model": (self.models, StoredModel),
            "promoted": (self.promoted, tuple[str, ...]),
            "choice": (self.choices, ModelChoice),
            "policy": (self._policies, Policy),
        }

    @property
    def policy(self) -> Policy | None:
        """The limits that runs have stored."""
        return self._policies.get("")

    @property
    def choice(self) -> ModelChoice | None:
        """The model that the first run stored, or that `model use` has since."""
        return self.choices.get("current")

    def follow(self) -> Before:
        """A dictionary that gains each tracklet as it changes. Its owner empties it."""
        self._followers.append(follower := Before())
        return follower

    @contextmanager
    def following(self) -> Iterator[Before]:
        """Like `follow`, until the block ends."""
        follower = self.follow()
        try:
            yield follower
        finally:
            self._followers = [other for other in self._followers if other is not follower]

    def refresh(self) -> bool:
        """Catch up with the store, dropping unsaved writes. Returns whether anything changed."""
        afresh = self.unsaved or self.has_fragment
        changes = self.store.changes(None if afresh else self.version)
        head = changes.records.get(HEAD)
        if head and decode(head, Head).format_version > FORMAT_VERSION:
            raise StoreError(
                f"{self.store.label}: written by a newer streamreid; upgrade to open it"
            )
        if changes.version < (self.version or 0):
            self.loss = DataLost(self.head, self.policy, tuple(self.watches))
        if changes.complete:
            self._clear()
        # Every commit but an import's comes with a head, or after one.
        if not (head or self.head.format_version) and any(changes.records.values()):
            self.has_fragment = True
            self.version = changes.version
            return False
        self.head = decode(head, Head) if head else self.head
        keys = list(changes.records)
        for key in keys:  # each is let go at once, so that a whole gallery is never held twice
            kind, _, name = key.partition(":")
            data = changes.records.pop(key)
            if kind in self._tables:
                self._set(kind, name, None if data is None else decode(data, self._tables[kind][1]))
        self.version = changes.version
        return changes.complete or bool(keys)

    def commit(self, owner: str, consumed: list[str]) -> None:
        """Store the unsaved writes, and consume these log entries, in one transaction."""
        unsaved = self.unsaved
        if not self.head.format_version:
            self.head = unsaved.records[HEAD] = replace(self.head, format_version=FORMAT_VERSION)
        records = {k: None if v is None else encode(v) for k, v in unsaved.records.items()}
        self.version = self.store.commit(owner, consumed, records, unsaved.blobs, unsaved.events)
        self.unsaved = Unsaved()

    def discard_fragment(self, owner: str) -> None:
        """Delete what an unfinished import has left. `owner` must hold the lease."""
        keys = self.store.blob_keys()
        for first in range(0, len(keys), DISCARDED_AT_ONCE):
            blobs = dict.fromkeys(keys[first : first + DISCARDED_AT_ONCE])
            self.store.commit(owner, [], {}, blobs, {})
            self.store.lease(owner, LEASE_S)
        self.store.commit(owner, [], dict.fromkeys(self.store.changes(None).records), {}, {})
        self.store.scrub()
        self.refresh()

    def write(self, kind: str, name: str, value: object | None) -> None:
        """Change a record here, and note it for the next commit. None deletes it."""
        self._set(kind, name, value)
        self.unsaved.records[f"{kind}:{name}"] = value

    def amend(self, key: str, **fields: Any) -> None:
        """Change some fields of a tracklet."""
        self.write("tracklet", key, replace(self.tracklets[key], **fields))

    def take(self, counter: Literal["next_person", "next_event", "next_serial"]) -> int:
        """The next number of one of the head's counters."""
        number: int = getattr(self.head, counter)
        change = {counter: number + 1, "format_version": FORMAT_VERSION}
        self.head = self.unsaved.records[HEAD] = replace(self.head, **change)
        return number

    def count_on_from(self, head: Head) -> None:
        """Give out no number that was given out before this head."""
        self.head = self.unsaved.records[HEAD] = Head(
            format_version=FORMAT_VERSION,
            next_person=max(head.next_person, self.head.next_person),
            next_event=max(head.next_event, self.head.next_event),
            next_serial=max(head.next_serial, self.head.next_serial),
        )

    def _set(self, kind: str, name: str, value: object | None) -> None:
        table = self._tables[kind][0]
        if value is None:
            old = table.pop(name, None)
        else:
            old = table.get(name)
            table[name] = value
        if kind != "tracklet":
            return
        for follower in self._followers:
            follower.setdefault(name, old)
        if old and old.person is not None:
            del self.members[old.person][name]
            if not self.members[old.person]:
                del self.members[old.person]
        if isinstance(value, Tracklet) and value.person is not None:
            self.members[value.person][name] = value

    def follow_aliases(self, person: int) -> int:
        """Like `resolve`, whether or not the person is still there."""
        while str(person) in self.aliases:
            person = self.aliases[str(person)]
        return person

    def resolve(self, person: int) -> int:
        """The id that a person has now, after any merges."""
        current = self.follow_aliases(person)
        if current not in self.members:
            raise NotFoundError(
                f"no person {person} in the gallery; `streamreid people` lists them"
            )
        return current

    def require_unchanged(self, person: int, seen: Collection[str] | None) -> None:
        """Refuse an id that has been merged, or whose person has more tracklets than were seen."""
        if (current := self.resolve(person)) != person:
            raise InputError(
                f"person {person} has changed: they were merged into {current}; "
                "look at that person's sightings first"
            )
        if seen is not None and self.members[person].keys() - set(seen):
            raise InputError(f"person {person} has changed; look at their sightings again")

    def held_people(self) -> set[int]:
        """Those who do not expire."""
        return {t.person for t in self.tracklets.values() if t.held and t.person}

    def tracklets_of(self, person: int) -> list[Tracklet]:
        """A person's tracklets, in no order."""
        return list(self.members[self.resolve(person)].values())
