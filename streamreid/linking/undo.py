"""Remembering what each correction changed, so that it can be taken back."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import asdict

from streamreid.core.errors import InputError, NotFoundError
from streamreid.gallery.entries import Command
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.records import Correction, Link

MAX_CORRECTIONS = 1000


@contextmanager
def undoable(gallery: Gallery, command: Command) -> Iterator[None]:
    """Store a `Correction` of whatever the block does to tracklets."""
    with gallery.following() as before:
        yield
    links = {
        key: Link(old.person, old.must_link, old.cannot_link, old.probability, old.suggestion)
        for key, old in before.items()
        if old and old.person
    }
    if not links:
        return
    people = {link.person for link in links.values()}
    merged = tuple(sorted(person for person in people if str(person) in gallery.aliases))
    number = gallery.take("next_serial")
    description = f"{command.name} {command.detail}"
    correction = Correction(number, command.time, command.user, description, links, merged)
    gallery.write("correction", str(number), correction)
    for name in sorted(gallery.corrections, key=int)[:-MAX_CORRECTIONS]:
        gallery.write("correction", name, None)


def undo(gallery: Gallery, number: int) -> None:
    """Put the tracklets of a correction back as they were. Later tracklets stay where they are."""
    correction = gallery.corrections.get(str(number))
    if correction is None:
        raise NotFoundError("that correction can no longer be taken back")
    for later in gallery.corrections.values():
        if later.number > number and not later.links.keys().isdisjoint(correction.links):
            raise InputError(
                f"a later correction rests on it; undo that first: {later.description}"
            )
    for person in correction.merged:
        gallery.write("alias", str(person), None)
    went_to = {}
    for key, link in correction.links.items():
        if tracklet := gallery.tracklets.get(key):
            went_to[tracklet.person] = person = gallery.follow_aliases(link.person)
            gallery.amend(key, **asdict(link) | {"person": person})
    for emptied, person in went_to.items():
        if emptied is not None and emptied not in gallery.members:
            gallery.write("alias", str(emptied), person)
    gallery.write("correction", str(number), None)
