"""What an operator can change: watches, alerts, and who is who."""

import logging
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from streamreid.api.lookup import Lookup, Match, Target
from streamreid.core.errors import InputError, NotFoundError
from streamreid.gallery import entries
from streamreid.gallery.records import AuditEntry
from streamreid.gallery.watch_records import Hours, Watch
from streamreid.search.index import Filter

if TYPE_CHECKING:
    from streamreid.api.photos import Picture

THRESHOLD, ATTRIBUTES_THRESHOLD = 0.7, 0.5
PAST_MATCHES, PICTURES_OF_A_PERSON, PICTURE_HW = 10, 8, (256, 128)
MAX_NAME, MAX_NOTE = 80, 2000
HOURS = re.compile(r"(\d\d?)(?::([0-5]\d))?\s*[-\u2013]\s*(\d\d?)(?::([0-5]\d))?(?:\s+(\S+))?")
log = logging.getLogger(__name__)


class Operator(Lookup):
    """Each change is audited, and has been carried out when its call returns."""

    def add_watch(
        self,
        name: str,
        pictures: Sequence["Picture"] = (),
        *,
        person: int | None = None,
        attributes: Sequence[str] = (),
        pick: int | None = None,
        cameras: Sequence[str] = (),
        hours: str | None = None,
        threshold: float | None = None,
        expires_at: float | None = None,
        note: str = "",
    ) -> list[Match]:
        """Returns the closest matches among those already seen. `hours` is like "22:00-06:00"."""
        if not (0 < len(name := name.strip()) <= MAX_NAME and name.isprintable()):
            raise InputError(f"a watch's name is one line of 1 to {MAX_NAME} characters")
        if len(note) > MAX_NOTE:
            raise InputError(f"a note has at most {MAX_NOTE} characters")
        if threshold is not None and not 0 < threshold < 1:
            raise InputError("threshold: expected a probability between 0 and 1")
        if expires_at is not None and expires_at <= self.store.time():
            raise InputError("expires: that time has passed")
        duty = _hours(hours) if hours else None
        target = self._target(pictures, person, attributes, pick)
        watch = Watch(
            name,
            threshold or (ATTRIBUTES_THRESHOLD if target.attributes else THRESHOLD),
            {target.space: target.views} if target.space else {},
            person=target.person,
            attributes=target.attributes,
            cameras=tuple(cameras),
            hours=duty,
            expires_at=expires_at,
            note=note,
        )
        past = self._rank(target, Filter(), PAST_MATCHES)
        if unknown := set(cameras).difference(self.camera_names()):  # it may be added later
            log.warning("No camera %r has run yet", min(unknown))
        self.command("watch", f"{name}: {target}", entries.AddWatch(watch, self._jpegs(target)))
        return past

    def remove_watch(self, name: str) -> None:
        self.command("unwatch", name, entries.RemoveWatch(name))

    def review(self, alert: str, verdict: Literal["acknowledged", "wrong"]) -> None:
        self.command(verdict, f"alert {alert}", entries.Review(alert, verdict))

    def confirm(self, person: int, seen: Sequence[str] | None = None) -> None:
        """All of this person's sightings so far are right, and stay together.

        It is refused if the person has changed, as `forget` is.
        """
        action = entries.Confirm((person,), self._seen_of(person, seen))
        self.command("confirm", f"person {person}", action)

    def merge(self, people: Sequence[int]) -> int:
        """Returns the id that they have now."""
        if len(set(people)) < 2:
            raise InputError("merging takes two people or more")
        detail = f"people {', '.join(map(str, people))}"
        self.command("merge", detail, entries.Confirm(tuple(self.person(p).id for p in people)))
        return self.person(people[0]).id

    def confirm_suggestion(self, person: int, other: int) -> int:
        """Merge two people whom the linker suggests are one. Returns the id that they have now."""
        pairs = [{each.id for each in found.people} for found in self.suggestions(person)]
        if {person, other} not in pairs:
            raise InputError(f"people {person} and {other} are not suggested, or no longer")
        return self.merge([person, other])

    def reject_suggestion(self, person: int, other: int) -> None:
        """These are two people. The linker will never join them, or suggest it again."""
        self.command("reject", f"people {person}, {other}", entries.Reject(person, other))

    def split(self, person: int, tracklets: Sequence[str]) -> int:
        """These tracklets, from the person's sightings, are someone else. Returns that one's id."""
        self.command(
            "split", f"person {person}", entries.Split(self.person(person).id, tuple(tracklets))
        )
        with self.reading() as gallery:
            return gallery.tracklets[tracklets[0]].person or 0

    def hold(self, person: int, held: bool = True) -> None:
        """Keep a person past the retention period, until they are released."""
        self.person(person)  # an unknown id is refused at once
        self.command("hold" if held else "release", f"person {person}", entries.Hold(person, held))

    def undo(self, person: int | None = None) -> str:
        """Take back this user's latest correction, or anyone's latest of a person; say which."""
        with self.reading() as gallery:
            if person is None:
                found = [c for c in gallery.corrections.values() if c.user == self.user]
                own = (e for e in gallery.audit.values() if e.user == self.user)
                erased_at = max((e.time for e in own if e.action == "forget"), default=0.0)
                if erased_at > max((c.time for c in found), default=0.0):
                    raise InputError(
                        "an erasure cannot be undone; for a correction, name its person"
                    )
            else:
                keys = gallery.members[gallery.resolve(person)].keys()
                found = [c for c in gallery.corrections.values() if not keys.isdisjoint(c.links)]
        if not found:
            whose = f"by {self.user}" if person is None else f"of person {person}"
            raise NotFoundError(f"no correction {whose} is left to take back")
        latest = max(found, key=lambda correction: correction.number)
        self.command("undo", latest.description, entries.Undo(latest.number))
        return latest.description

    def forget(self, person: int, seen: Sequence[str] | None = None) -> list[str]:
        """Erase a person. Returns the watches that alerted on them and keep their own pictures.

        It is refused if the id has been merged, or if the person has tracklets beyond those `seen`.
        """
        with self.reading() as gallery:
            alerts = [gallery.alerts[a] for t in gallery.tracklets_of(person) for a in t.alerts]
        self.command(
            "forget", f"person {person}", entries.Forget(person, self._seen_of(person, seen))
        )
        self.store.scrub()
        alerted = {alert.watch for alert in alerts}
        return [watch.name for watch in self.watches() if watch.pictures and watch.name in alerted]

    def audit(self) -> list[AuditEntry]:
        """Oldest first."""
        self.send(entries.Marker())
        with self.reading() as gallery:
            return sorted(gallery.audit.values(), key=lambda entry: entry.time)

    def _seen_of(self, person: int, seen: Sequence[str] | None) -> tuple[str, ...]:
        """Unless the caller says, what there is now: commands in the log may still change it."""
        with self.reading() as gallery:
            now = [tracklet.key for tracklet in gallery.tracklets_of(person)]
        return tuple(now if seen is None else seen)

    def _jpegs(self, target: Target) -> tuple[bytes, ...]:
        """A watch owns its pictures, so that it outlasts the gallery's, and a change of model."""
        if target.person:
            with self.reading() as gallery:
                tracklets = sorted(gallery.tracklets_of(target.person), key=lambda t: -t.weight)
            keys = [t.key for t in tracklets[:PICTURES_OF_A_PERSON]]
            return tuple(filter(None, self.store.blobs(keys)))
        from streamreid.core.scaling import fit
        from streamreid.video.pictures import to_jpeg

        return tuple(to_jpeg(fit(crop, PICTURE_HW), 92) for crop in target.crops)


def _hours(text: str) -> Hours:
    from tzlocal import get_localzone_name

    match = HOURS.fullmatch(text.strip())
    if not match or max(int(match[1]), int(match[3])) > 24:
        raise InputError("hours: expected a span such as 22:00-06:00, or 9-17 Europe/Paris")
    start, end = (60 * int(match[n]) + int(match[n + 1] or 0) for n in (1, 3))
    zone = match[5] or get_localzone_name() or "UTC"
    try:
        ZoneInfo(zone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"hours: unknown time zone {zone!r}") from None
    return Hours(start % 1440, end % 1440, zone)
