"""Links that were too doubtful to make, for an operator to confirm or reject."""

from collections.abc import Iterator
from dataclasses import dataclass

from streamreid.gallery.exclusion import seen_together, told_apart
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.people import Person, Sighting, describe_person
from streamreid.gallery.records import Tracklet


@dataclass(frozen=True, slots=True)
class Suggestion:
    """Two people who may be one. In both pairs the lower id comes first."""

    people: tuple[Person, Person]
    sightings: tuple[Sighting, Sighting]  # the one of each that the linker compared
    probability: float


@dataclass(frozen=True, slots=True)
class _Link:
    tracklets: dict[int, Tracklet]  # by person
    probability: float
    weighed_at: float


def suggestions(
    gallery: Gallery, together_s: float, person: int | None = None
) -> Iterator[Suggestion]:
    """One for each pair of people, the likeliest first; with `person`, only theirs."""
    latest: dict[tuple[int, ...], _Link] = {}
    for link in sorted(_links(gallery), key=lambda link: (link.weighed_at, link.probability)):
        if person is None or person in link.tracklets:
            latest[tuple(sorted(link.tracklets))] = link
    for ids, link in sorted(latest.items(), key=lambda item: (-item[1].probability, item[0])):
        groups = [gallery.tracklets_of(each) for each in ids]
        apart = seen_together(groups, together_s) | told_apart(groups)
        if all(one == other for one, other in apart):
            first, second = (describe_person(gallery, each) for each in ids)
            sightings = (_sighting_in(link, first), _sighting_in(link, second))
            yield Suggestion((first, second), sightings, link.probability)


def _links(gallery: Gallery) -> Iterator[_Link]:
    """The stored suggestions whose sides are still two people."""
    for tracklet in gallery.tracklets.values():
        if tracklet.suggestion and tracklet.person:
            other = gallery.tracklets.get(tracklet.suggestion.tracklet)
            if other and other.person and other.person != tracklet.person:
                sides = {tracklet.person: tracklet, other.person: other}
                yield _Link(sides, tracklet.suggestion.probability, tracklet.stored_at)


def _sighting_in(link: _Link, person: Person) -> Sighting:
    key = link.tracklets[person.id].key
    return next(sighting for sighting in person.sightings if key in sighting.tracklets)
