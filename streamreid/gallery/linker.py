"""The one writer of the gallery: it holds the lease, reads the log in order, and commits."""

import logging
import uuid
from collections import defaultdict

from msgspec.structs import replace

from streamreid.errors import LeaseLostError, StoreError
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.matcher import Matcher
from streamreid.gallery.records import Begin, Entry, Finish, Tracklet, Update, decode, recording_key
from streamreid.gallery.settings import LinkSettings
from streamreid.gallery.site import Site

LEASE_S = 6.0
ENTRIES_AT_ONCE = 1000
SWEEP_EVERY_S = 60.0
log = logging.getLogger(__name__)


class Linker:
    """Every worker has one. Those without the lease only follow the records, and stand by."""

    def __init__(self, gallery: Gallery, settings: LinkSettings) -> None:
        self.gallery, self._store, self._settings = gallery, gallery.store, settings
        self._owner = uuid.uuid4().hex
        self._matchers: dict[str, Matcher] = {}
        self._blobs: dict[str, bytes | None] = {}
        self._swept_at = -SWEEP_EVERY_S

    def step(self, now: float) -> int:
        """Work through some of the log, and return how many entries were consumed."""
        leading = self._store.lease(self._owner, LEASE_S)
        if self.gallery.refresh():  # another linker has written, or our last commit failed
            self._matchers.clear()
        if not leading:
            return 0
        entries = self._store.read(ENTRIES_AT_ONCE)
        self._blobs = {}
        self._apply([data for _, data in entries], now)
        if abs(now - self._swept_at) >= SWEEP_EVERY_S:
            self._sweep(now)
        if not (entries or self.gallery.unsaved):
            return 0
        return len(entries) if self._commit([entry_id for entry_id, _ in entries]) else 0

    def release(self) -> None:
        self._store.release(self._owner)

    def _commit(self, consumed: list[str]) -> bool:
        # Slow work may outlast the lease. That is harmless if nobody else has written meanwhile.
        if not self._store.lease(self._owner, LEASE_S):
            return False
        if self._store.changes(self.gallery.version).version != self.gallery.version:
            return False
        try:
            version = self._store.commit(self._owner, consumed, self.gallery.unsaved, self._blobs)
        except LeaseLostError:
            return False
        self.gallery.version, self.gallery.unsaved = version, {}
        return True

    def _apply(self, entries: list[bytes], now: float) -> None:
        changed: dict[str, dict[str, None]] = defaultdict(dict)
        finished = False
        for data in entries:
            try:
                entry: Entry = decode(data, Entry)
            except StoreError as error:
                raise StoreError(f"{error}; are all workers of one version?") from error
            if isinstance(entry, Begin):
                self._begin(entry)
            elif isinstance(entry, Finish):
                finished = True
            elif self._update(entry, now):
                changed[entry.tracklet.space][entry.tracklet.key] = None
        for space, keys in changed.items():
            self._matcher(space).link(list(keys))
        for matcher in self._matchers.values() if finished else ():
            matcher.reconsider()

    def _matcher(self, space: str) -> Matcher:
        if space not in self._matchers:
            self._matchers[space] = Matcher(self.gallery, space, self._settings)
        return self._matchers[space]

    def _begin(self, begin: Begin) -> None:
        self.gallery.write_head(self.gallery.head.next_person)
        if begin.space.id not in self.gallery.sites:
            self.gallery.write("site", begin.space.id, Site(begin.space))
        runs = {recording_key(camera, run): run for camera, run in begin.runs.items()}
        for camera, run in begin.runs.items():
            self.gallery.write("recording", recording_key(camera, run), begin.starts[camera])
        if runs:  # a recording analysed again with other settings replaces its earlier results
            tracklets = self.gallery.tracklets.values()
            self._remove(
                [t for t in tracklets if runs.get(recording_key(t.camera, t.run), t.run) != t.run]
            )

    def _update(self, update: Update, now: float) -> bool:
        new = update.tracklet
        old = self.gallery.tracklets.get(new.key)
        if old and old.sequence >= new.sequence:
            return False
        if new.space not in self.gallery.sites:
            log.warning(
                "Dropped a tracklet from %s: its worker has not announced its model", new.camera
            )
            return False
        stored = replace(new, person=old and old.person, founded=old and old.founded, stored_at=now)
        self.gallery.write("tracklet", new.key, stored)
        if update.thumbnail_jpeg:
            self._blobs[new.key] = update.thumbnail_jpeg
        return True

    def _sweep(self, now: float) -> None:
        """Apply the age limit and the size limit."""
        self._swept_at = now
        tracklets, oldest = self.gallery.tracklets.values(), now - self._settings.retention_s
        self._remove([t for t in tracklets if t.stored_at < oldest])
        if (excess := len(tracklets) - self._settings.max_tracklets) > 0:
            log.warning(
                "The gallery is full, so its %d oldest tracklets go early; see max_tracklets",
                excess,
            )
            self._remove(sorted(tracklets, key=lambda t: t.stored_at)[:excess])

    def _remove(self, tracklets: list[Tracklet]) -> None:
        gallery = self.gallery
        for tracklet in tracklets:
            gallery.write("tracklet", tracklet.key, None)
            self._blobs[tracklet.key] = None
        for space, matcher in self._matchers.items():
            matcher.index(
                {t.person for t in tracklets if t.space == space and t.person is not None}
            )
        if tracklets:
            for alias in [
                a for a in gallery.aliases if gallery.follow_aliases(int(a)) not in gallery.members
            ]:
                gallery.write("alias", alias, None)
