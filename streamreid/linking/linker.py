"""The one writer of the gallery: it holds the lease, reads the log in order, and commits."""

import logging
import math
import uuid
from collections import defaultdict
from dataclasses import replace

from streamreid.alerts.evaluator import WatchEvaluator
from streamreid.alerts.faults import FaultWatch, raise_problem
from streamreid.core.errors import InputError, LeaseLostError, StoreFullError
from streamreid.gallery import erasure
from streamreid.gallery.entries import (
    Begin,
    Command,
    DataLost,
    Embedded,
    Entry,
    Finish,
    Problem,
    Reanalysis,
    Update,
)
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.records import encode, unreadable_key
from streamreid.gallery.settings import LinkSettings
from streamreid.linking import intake
from streamreid.linking.commands import carry_out
from streamreid.linking.holds import settle_holds
from streamreid.linking.matcher import Matcher
from streamreid.linking.reanalysis import replace_results
from streamreid.linking.validation import EntryReader
from streamreid.status import read_statuses
from streamreid.store.interface import LEASE_S

ENTRIES_AT_ONCE = 1000
SWEPT_AT_ONCE = 100_000
SWEEP_EVERY_S = 60.0
FAULTS_EVERY_S = 1.0
REFUSALS = "refusal"
REFUSAL_LIFE_S = 600.0
WATCHES_NAMED = 20
UNREADABLE = "log entries that cannot be read were set aside; are all workers of one version?"
log = logging.getLogger(__name__)


class Linker:
    """Every worker has one. Those without the lease only follow the records, and stand by.

    The policy in `settings` gives way to the one that workers have stored.
    """

    def __init__(self, gallery: Gallery, settings: LinkSettings | None = None) -> None:
        self.gallery = gallery
        self._store = gallery.store
        self.leading = False
        self._settings = settings or LinkSettings()
        self._owner = uuid.uuid4().hex
        self._changed = gallery.follow()
        self._matchers: dict[str, Matcher] = {}
        self._watches = WatchEvaluator(
            gallery, self._settings, lambda space, time: self._matcher(space).crowd(time)
        )
        self._faults = FaultWatch(gallery)
        self._reader = EntryReader(gallery)
        self._limit = SWEPT_AT_ONCE  # of entries or deletions in a commit; less on a full disk
        self._version: int | None = None  # of the records that the matchers were built on
        self._swept_at = self._faults_at = -math.inf
        self._harvest_bytes = math.inf  # at most

    def step(self, now: float, sweep: bool = True) -> int:
        """Work through some of the log, and return how many entries were consumed."""
        while True:
            try:
                return self._step(now, sweep)
            except StoreFullError:  # deleting takes room too, and a smaller commit may fit
                if self._limit == 1 or not self.gallery.unsaved:
                    raise
                self._limit = max(min(self._limit, len(self.gallery.unsaved.records)) // 4, 1)

    def release(self) -> None:
        """Let another linker take over at once."""
        self._store.release(self._owner)
        self._matchers.clear()
        self.leading = False

    def _step(self, now: float, sweep: bool) -> int:
        self.leading = self._store.lease(self._owner, LEASE_S)
        gallery = self.gallery
        # Another linker may have written, or our last commit may have failed.
        if gallery.refresh() or gallery.version != self._version:
            self._matchers.clear()
            self._version = gallery.version
            self._harvest_bytes = math.inf
        self._changed.clear()
        if gallery.loss:
            self._report(gallery.loss)
        if not self.leading:
            return 0
        if gallery.has_fragment:
            log.warning("%s: discarded an import that did not finish", self._store.label)
            gallery.discard_fragment(self._owner)
        entries = self._store.read(min(self._limit, ENTRIES_AT_ONCE))
        self._obey_policy()
        if abs(now - self._faults_at) >= FAULTS_EVERY_S:
            self._faults_at = now
            self._faults.check(read_statuses(self._store), now)
        self._apply([data for _, data in entries], now)
        swept = False
        if sweep and abs(now - self._swept_at) >= SWEEP_EVERY_S:
            swept = erasure.sweep(gallery, self._settings, now, self._limit)
            self._reindex()
        if (entries or gallery.unsaved) and not self._commit([name for name, _ in entries]):
            return 0
        if swept:
            self._swept_at = now
        self._limit = min(2 * self._limit, SWEPT_AT_ONCE)
        return len(entries)

    def _report(self, loss: DataLost) -> None:
        lost = tuple(name for name in loss.watches if name not in self.gallery.watches)
        loss = DataLost(loss.head, loss.policy, lost)
        log.error("%s: %s", self._store.label, _describe_loss(loss))
        self._store.append([encode(loss)], essential=True)
        self.gallery.loss = None
        if self.leading:  # before the updates that are ahead of it in the log
            self.gallery.count_on_from(loss.head)

    def _commit(self, consumed: list[str]) -> bool:
        # Slow work may outlast the lease. That is harmless if nobody else has written meanwhile.
        if not self._store.lease(self._owner, LEASE_S):
            return False
        if self._store.changes(self.gallery.version).version != self.gallery.version:
            return False
        erases = None in self.gallery.unsaved.blobs.values()
        try:
            self.gallery.commit(self._owner, consumed)
        except LeaseLostError:
            return False
        self._version = self.gallery.version
        if erases:
            self._store.scrub()
        return True

    def _obey_policy(self) -> None:
        if policy := self.gallery.policy:
            fields = {name: getattr(policy, name) for name in policy.__dataclass_fields__}
            if (settings := replace(self._settings, **fields)) != self._settings:
                self._settings = settings
                self._matchers.clear()

    def _apply(self, entries: list[bytes], now: float) -> None:
        updated: dict[str, dict[str, None]] = defaultdict(dict)
        finished = False
        for data in entries:
            match entry := self._read(data, now):
                case Update():
                    self._harvest_bytes += sum(map(len, entry.harvest_jpegs)) * 1.01
                    if intake.update(self.gallery, entry, now):
                        updated[entry.tracklet.space][entry.tracklet.key] = None
                case Begin():
                    intake.begin(self.gallery, entry)
                    self._obey_policy()
                case Reanalysis():
                    self._link(updated)
                    for tracklet in replace_results(self.gallery, entry, now):
                        updated[tracklet.space][tracklet.key] = None
                    self._matchers.clear()
                case Embedded():
                    intake.embedded(self.gallery, entry)
                    if entry.last:
                        self._learn_again(entry.space.id)
                case Finish():
                    finished = True
                    self._faults.retire(entry.cameras)
                case Problem():
                    raise_problem(self.gallery, entry.text, now)
                case DataLost():
                    self.gallery.count_on_from(entry.head)
                    if entry.policy and not self.gallery.policy:
                        self.gallery.write("policy", "", entry.policy)
                    raise_problem(self.gallery, _describe_loss(entry), now)
                case Command():
                    self._link(updated)  # a command is about the people as they stand by then
                    self._obey(entry, now)
        self._link(updated, finished)
        if entries and self._harvest_bytes > self._settings.harvest_quota_bytes:
            quota = self._settings.harvest_quota_bytes
            self._harvest_bytes = erasure.trim_harvest(self.gallery, quota)

    def _read(self, data: bytes, now: float) -> Entry:
        try:
            return self._reader.read(data)
        except ValueError as error:
            name = uuid.uuid4().hex
            log.error("Set aside a log entry that cannot be read: %s", error)
            self.gallery.write("unreadable", name, now)
            self.gallery.unsaved.blobs[unreadable_key(name)] = data or None
            return Problem(UNREADABLE)

    def _link(self, updated: dict[str, dict[str, None]], finished: bool = False) -> None:
        keys = {key for own in updated.values() for key in own}
        with self.gallery.following() as before:
            for space, own in updated.items():
                keys |= self._reindex()
                self._matcher(space).link(list(own))
                keys |= self._reindex(but=space)
            for space, matcher in self._matchers.items() if finished else ():
                matcher.reconsider()
                keys |= self._reindex(but=space)
        settle_holds(self.gallery, before, by_operator=False)
        updated.clear()
        if keys := keys | self._reindex():
            self._watches.check(keys)

    def _obey(self, command: Command, now: float) -> None:
        if command.ticket in self.gallery.audit:  # sent again after a lost connection
            return
        try:
            with self.gallery.following() as before:
                stale = carry_out(self.gallery, command, self._settings, now)
        except InputError as error:
            refusal = encode((type(error).__name__, str(error)))
            self._store.post(REFUSALS, {command.ticket: refusal}, REFUSAL_LIFE_S)
            return
        settle_holds(self.gallery, before, by_operator=True)
        for space in stale:
            self._learn_again(space)

    def _learn_again(self, space: str) -> None:
        self._matchers.pop(space, None)
        self._matcher(space).learn()

    def _reindex(self, but: str | None = None) -> set[str]:
        """Tell the matchers whose tracklets have changed, and return those that changed person."""
        people = set()
        moved = set()
        for key, old in self._changed.items():
            new = self.gallery.tracklets.get(key)
            owners = {t.person for t in (old, new) if t and t.person}
            if not (old and new) or old.person != new.person:
                moved.add(key)
            elif old.spares == new.spares:  # an update: its own space's matcher sees to it
                continue
            people |= owners
        self._changed.clear()
        for space, matcher in self._matchers.items():
            if space != but:
                matcher.index(people)
        return moved

    def _matcher(self, space: str) -> Matcher:
        if space not in self._matchers:
            self._matchers[space] = Matcher(self.gallery, space, self._settings)
        return self._matchers[space]


def _describe_loss(loss: DataLost) -> str:
    text = "the store has lost data; restore a backup"
    if not loss.watches:
        return text
    more = len(loss.watches) - WATCHES_NAMED
    names = ", ".join(sorted(loss.watches)[:WATCHES_NAMED]) + (f" and {more} more" * (more > 0))
    return f"{text}, or add these watches again: {names}"
