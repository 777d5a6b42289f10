"""Deleting what is too old, too much, or to be forgotten."""

import logging
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from streamreid.core.errors import InputError, NotFoundError
from streamreid.gallery.analyses import Trace
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.records import Tracklet, harvest_key, pack, recording_key, unreadable_key
from streamreid.gallery.settings import Policy
from streamreid.gallery.site import Site
from streamreid.gallery.watch_records import Alert

log = logging.getLogger(__name__)


def is_overdue(gallery: Gallery, now: float) -> bool:
    """Whether the gallery holds anything that has expired."""
    policy = gallery.policy or Policy()
    oldest = now - policy.retention_s
    return any(_expired_records(gallery, oldest, now)) or any(
        t.stored_at < oldest for t in _not_held(gallery)
    )


def sweep(gallery: Gallery, policy: Policy, now: float, limit: int) -> bool:
    """Apply the age limit and the size limit. People who are held are exempt.

    At most `limit` tracklets go, and as many other records. Returns whether that was all.
    """
    oldest = now - policy.retention_s
    mortal = _not_held(gallery)
    doomed = [t for t in mortal if t.stored_at < oldest]
    if (excess := len(gallery.tracklets) - policy.max_tracklets) > len(doomed):
        log.warning(
            "The gallery is full, so its %d oldest tracklets go early; see max_tracklets",
            excess - len(doomed),
        )
        doomed = sorted(mortal, key=lambda t: t.stored_at)[:excess]
    remove_tracklets(gallery, doomed[:limit])
    records = list(_expired_records(gallery, oldest, now))
    for kind, name in records[:limit]:
        match kind:
            case "alert":
                _remove_alert(gallery, gallery.alerts[name])
            case "watch":
                remove_watch(gallery, name)
            case "unreadable":
                gallery.unsaved.blobs[unreadable_key(name)] = None
        gallery.write(kind, name, None)
    if doomed:
        _blank_unused_sites(gallery)
    return max(len(doomed), len(records)) <= limit


def _not_held(gallery: Gallery) -> list[Tracklet]:
    held = gallery.held_people()
    return [t for t in gallery.tracklets.values() if not (t.held or t.person in held)]


def _expired_records(gallery: Gallery, oldest: float, now: float) -> Iterator[tuple[str, str]]:
    """The kind and name of each, but for tracklets and what goes with them."""
    faults = {camera.alert for camera in gallery.cameras.values()}
    for alert in gallery.alerts.values():
        if alert.kind != "person" and alert.time < oldest and alert.id not in faults:
            yield "alert", alert.id
    for watch in gallery.watches.values():
        if watch.expires_at is not None and watch.expires_at < now:
            yield "watch", watch.name
    yield from (("audit", name) for name, entry in gallery.audit.items() if entry.time < oldest)
    yield from (("correction", n) for n, c in gallery.corrections.items() if c.time < oldest)
    yield from (("trace", key) for key, t in gallery.traces.items() if t.erased_at < oldest)
    yield from (("erased", key) for key, since in gallery.erased.items() if since < oldest)
    yield from (("unreadable", key) for key, since in gallery.unreadable.items() if since < oldest)


def trim_harvest(gallery: Gallery, quota_bytes: int) -> int:
    """Drop the oldest crops until the rest fit with some room to spare; return their size."""
    harvested = [t for t in gallery.tracklets.values() if t.harvested_bytes]
    size = sum(t.harvested_bytes for t in harvested)
    for tracklet in sorted(harvested, key=lambda t: t.stored_at) if size > quota_bytes else ():
        if size <= 0.95 * quota_bytes:
            break
        size -= tracklet.harvested_bytes
        gallery.amend(tracklet.key, harvested_bytes=0)
        gallery.unsaved.blobs[harvest_key(tracklet.key)] = None
    return size


def forget(gallery: Gallery, person: int, now: float) -> set[str]:
    """Erase a person, and return the spaces whose sites must be learned again without them."""
    tracklets = gallery.tracklets_of(person)
    if any(t.held for t in tracklets):
        raise InputError(f"person {person} is on hold; release them first")
    for watch in list(gallery.watches.values()):
        if watch.person is not None and gallery.follow_aliases(watch.person) == person:
            remove_watch(gallery, watch.name)
    for alert in list(gallery.alerts.values()):
        if person in map(gallery.follow_aliases, alert.people):  # its events told their path
            gallery.unsaved.events.update(dict.fromkeys(alert.events))
            gallery.write("alert", alert.id, replace(alert, events=(), people=alert.people[-1:]))
    for name, correction in list(gallery.corrections.items()):
        if not gallery.members[person].keys().isdisjoint(correction.links):
            gallery.write("correction", name, None)
    for tracklet in tracklets:
        erase(gallery, tracklet, now)
    remove_tracklets(gallery, tracklets)
    return {space for t in tracklets for space in (t.space, *dict(t.spares))}


def erase(gallery: Gallery, tracklet: Tracklet, now: float) -> None:
    """Keep a tracklet from coming back, by a late update or by another analysis."""
    gallery.write("erased", tracklet.key, now)
    recording = recording_key(tracklet.camera, tracklet.run)
    if tracklet.path_f32 and recording in gallery.recordings:
        path = tracklet.path_from(gallery.recordings[recording]).round(2)
        gallery.write("trace", tracklet.key, Trace(recording, pack(path, "<f4"), now))


def remove_tracklets(gallery: Gallery, tracklets: Iterable[Tracklet]) -> None:
    """Delete tracklets, with their pictures and alerts."""
    people = set()
    for tracklet in tracklets:
        people.add(tracklet.person)
        gallery.write("tracklet", tracklet.key, None)
        gallery.unsaved.blobs[tracklet.key] = None
        if tracklet.harvested_bytes:
            gallery.unsaved.blobs[harvest_key(tracklet.key)] = None
        for alert in tracklet.alerts:
            _remove_alert(gallery, gallery.alerts[alert])
    if gone := people - gallery.members.keys():
        for alias in [a for a in gallery.aliases if gallery.follow_aliases(int(a)) in gone]:
            gallery.write("alias", alias, None)


def remove_watch(gallery: Gallery, name: str) -> None:
    """Delete a watch, with its pictures."""
    if name not in gallery.watches:
        raise NotFoundError(f"no watch {name!r}; `streamreid watch list` shows them")
    gallery.unsaved.blobs.update(dict.fromkeys(gallery.watches[name].picture_keys))
    gallery.write("watch", name, None)


def _remove_alert(gallery: Gallery, alert: Alert) -> None:
    gallery.unsaved.events.update(dict.fromkeys(alert.events))
    gallery.write("alert", alert.id, None)


def _blank_unused_sites(gallery: Gallery) -> None:
    """A centre is a mean of people's looks, so it goes with the last of them."""
    used = {t.space for t in gallery.tracklets.values()}
    used |= {space for t in gallery.tracklets.values() for space, _ in t.spares}
    for space, site in list(gallery.sites.items()):
        if space not in used and site.centres_f16:
            gallery.write("site", space, Site(site.space))
