"""Asking the gallery who was seen, and where."""

import itertools
import logging
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from streamreid.api.session import Session
from streamreid.core.arrays import Bools, Image
from streamreid.core.errors import InputError, ModelError
from streamreid.core.times import iso
from streamreid.core.vocabulary import PETA_ATTRIBUTES, attribute_named
from streamreid.gallery.facts import Fact, describe_site
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.people import Person, Sighting, describe_person
from streamreid.gallery.records import pack, seen_in
from streamreid.gallery.site import SITE_WIDE, Site
from streamreid.gallery.suggestions import Suggestion, suggestions
from streamreid.gallery.watch_records import STANDING, Alert, View, Watch
from streamreid.search.index import Filter, Index, best
from streamreid.search.query import Query
from streamreid.status import PREVIEWS, SILENT, VIEWER_LIFE_S, VIEWERS, CameraStatus, read_statuses

if TYPE_CHECKING:
    from streamreid.api.photos import Found, Picture

LIKELY = 0.5
MAX_PICTURES = 32
log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Match:
    person: Person
    probability: float
    site_calibrated: bool = False  # False: the probability rests on the model's own calibration


@dataclass(frozen=True, slots=True)
class Target:
    """Whom to look for."""

    attributes: tuple[str, ...]
    person: int | None = None
    space: str | None = None
    views: tuple[View, ...] = ()
    crops: tuple[Image, ...] = ()

    def __str__(self) -> str:
        pictures = [f"{len(self.crops)} picture{'s' * (len(self.crops) > 1)}"] * bool(self.crops)
        return ", ".join(
            [*pictures, *[f"person {self.person}"] * bool(self.person), *self.attributes]
        )


class Lookup(Session):
    """A reader of the gallery. Each call sees what the linker has committed by then."""

    def people(
        self,
        cameras: Sequence[str] = (),
        since: float = -math.inf,
        until: float = math.inf,
        latest: int | None = None,
    ) -> list[Person]:
        """In order of their ids; or, with `latest`, so many of those seen last, newest first."""
        with self.reading() as gallery:
            index, admitted = self._admitted(Filter(cameras, since, until))
            if latest is None:
                people = np.sort(index.people[admitted])
            else:
                people = index.people[best(index.last_seen(), admitted, latest)]
            return [describe_person(gallery, person) for person in people.tolist()]

    def person(self, person: int) -> Person:
        """An id that was merged gives the person it went into."""
        with self.reading() as gallery:
            return describe_person(gallery, gallery.resolve(person))

    def suggestions(self, person: int | None = None, limit: int | None = None) -> list[Suggestion]:
        """Pairs of people who may be one, the likeliest first; with `person`, only theirs."""
        with self.reading() as gallery:
            current = None if person is None else gallery.resolve(person)
            found = suggestions(gallery, self.shared.settings.together_s, current)
            return list(itertools.islice(found, limit))

    def write_suggestions(self, found: Sequence[Suggestion], path: Path | str) -> None:
        """Write one HTML page that shows each pair's pictures side by side."""
        from streamreid.output.report import write_suggestions

        write_suggestions(Path(path), self.shared.gallery, found)
        self.note("export", f"{len(found)} suggestions, with pictures")

    def sites(self) -> list[Site]:
        """What has been learned about the cameras, for each model that has run here."""
        with self.reading() as gallery:
            return list(gallery.sites.values())

    def cameras(self) -> list[CameraStatus]:
        """The live cameras of all workers, and those whose worker has gone."""
        with self.reading() as gallery:
            silent = {
                name: CameraStatus(name, 0, 0, 0, 0.0, 0, problem=SILENT)
                for name in gallery.cameras
            }
        return [status for _, status in sorted((silent | read_statuses(self.store)).items())]

    def facts(self) -> list[Fact]:
        """The cameras' health, and what has been learned about the site, for people to read."""
        learned = [fact for site in self.sites() for fact in describe_site(site)]
        return [status.fact() for status in self.cameras()] + learned

    def preview(self, camera: str) -> bytes | None:
        """A JPEG of a live camera's latest frame, with boxes and ids; the first call asks."""
        self.store.post(VIEWERS, {camera: b"1"}, VIEWER_LIFE_S)
        return self.store.notes(PREVIEWS, [camera]).get(camera)

    def undelivered(self) -> int:
        """How many events the slowest receiver lacks."""
        from streamreid.alerts.dispatcher import undelivered

        with self.reading() as gallery:
            return undelivered(gallery)

    def camera_names(self) -> list[str]:
        """Every camera that is configured, running or in the gallery."""
        with self.reading() as gallery:
            (index := self.shared.index).catch_up()
            return sorted({*index.cameras, *self.config.cameras, *gallery.cameras})

    def thumbnail(self, sighting: Sighting) -> bytes | None:
        """A JPEG of the sighting's best crop."""
        return self.store.blobs([sighting.thumbnail_key])[0]

    def watches(self) -> list[Watch]:
        with self.reading() as gallery:
            return sorted(gallery.watches.values(), key=lambda watch: watch.created_at)

    def alerts(self, everything: bool = False) -> list[Alert]:
        """The standing alerts, oldest first; `everything` adds those that no longer stand."""
        with self.reading() as gallery:
            alerts = [a for a in gallery.alerts.values() if everything or a.state in STANDING]
        return sorted(alerts, key=lambda alert: alert.time)

    def people_in(self, picture: "Picture") -> list["Found"]:
        """The people in a photo, from left to right, as `pick` counts them."""
        return self.shared.finder.people_in(picture)

    def search(
        self,
        pictures: Sequence["Picture"] = (),
        *,
        person: int | None = None,
        attributes: Sequence[str] = (),
        pick: int | None = None,
        cameras: Sequence[str] = (),
        since: float = -math.inf,
        until: float = math.inf,
        limit: int = 10,
    ) -> list[Match]:
        """Rank people, best first, by pictures of one person or by an id, and by attributes."""
        target = self._target(pictures, person, attributes, pick)
        matches = self._rank(target, Filter(cameras, since, until), limit)
        times = [
            f"{n} {iso(t)}" for n, t in (("since", since), ("until", until)) if math.isfinite(t)
        ]
        self.note("search", ", ".join([str(target), *(f"in {c}" for c in cameras), *times]))
        return matches

    def _target(
        self,
        pictures: Sequence["Picture"],
        person: int | None,
        attributes: Sequence[str],
        pick: int | None,
    ) -> Target:
        if len(pictures) and person is not None:
            raise InputError("give pictures or a person, not both")
        if not (len(pictures) or person is not None or attributes):
            raise InputError("nothing to look for: give a picture, --person or --attributes")
        if len(pictures) > MAX_PICTURES:
            raise InputError(f"give at most {MAX_PICTURES} pictures")
        names = tuple(dict.fromkeys(map(attribute_named, attributes)))
        with self.reading():
            networks = self.shared.models.current
        if names and not networks.has_attributes:
            raise InputError(
                "this gallery runs without an attribute model, so it cannot look for attributes"
            )
        if person is None and not len(pictures):
            return Target(names)
        from streamreid.api.shelf import Shelf

        if person is not None:
            with suppress(ModelError):  # stored descriptors can be compared without any weights
                Shelf(self).catch_up()
            with self.reading() as gallery:
                return _known_person(gallery, person, names, networks.space_id)
        crops = tuple(self.shared.finder.crop(picture, pick) for picture in pictures)
        Shelf(self).catch_up()
        encoder, space = self.shared.encoder()
        pooled = encoder.pooled(crops)
        return Target(names, None, space.id, (View(SITE_WIDE, pack(pooled), len(crops)),), crops)

    def _rank(self, target: Target, where: Filter, limit: int) -> list[Match]:
        with self.reading() as gallery:
            index, admitted = self._admitted(where)
            probabilities = index.by_attributes(
                [PETA_ATTRIBUTES.index(a) for a in target.attributes]
            )
            site = gallery.sites.get(target.space or "")
            if target.views and admitted.any():
                looks = (
                    index.by_likeness(
                        site, Query.of(target.views, site, self.shared.settings), admitted
                    )
                    if site
                    else None
                )
                if looks is None or np.isnan(looks).all():
                    raise ModelError(
                        "the gallery's people were stored by another model, "
                        "and are not yet described by the one in use"
                    )
                if missed := np.count_nonzero(admitted & np.isnan(looks)):
                    log.warning("%d people were stored by another model, and not compared", missed)
                if target.person:  # ahead of any look-alike whose probability rounds to 1
                    looks[index.place_of(gallery.resolve(target.person))] = 1 + 1e-9
                probabilities *= looks
            places = best(probabilities, admitted, limit)
            calibrated = bool(site and site.calibration)
            return [
                Match(describe_person(gallery, person), min(chance, 1.0), calibrated)
                for person, chance in zip(
                    index.people[places].tolist(), probabilities[places].tolist(), strict=True
                )
            ]

    def _admitted(self, where: Filter) -> tuple[Index, Bools]:
        (index := self.shared.index).catch_up()
        known = self.camera_names() if where.cameras else []
        if unknown := set(where.cameras).difference(known):
            raise InputError(
                f"no camera {min(unknown)!r} in the gallery; it has: {', '.join(known) or 'none'}"
            )
        return index, index.admitted(where)


def _known_person(gallery: Gallery, person: int, attributes: tuple[str, ...], space: str) -> Target:
    tracklets = sorted(gallery.tracklets_of(person), key=lambda t: t.end)
    newest = tracklets[-1]
    space = space if newest.seen_in(space) else newest.space
    views = [View(t.camera, t.descriptor_f16, t.weight) for t in seen_in(space, tracklets)]
    return Target(attributes, gallery.resolve(person), space, tuple(views[-MAX_PICTURES:]))
