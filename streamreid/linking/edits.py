"""An operator's word on who is who. The linker never undoes it."""

from collections.abc import Sequence

from streamreid.core.errors import InputError
from streamreid.gallery.exclusion import seen_together, told_apart
from streamreid.gallery.gallery import Gallery
from streamreid.linking.naming import name_clusters


def confirm(gallery: Gallery, people: Sequence[int], together_s: float) -> None:
    """Make one person of these, for good."""
    ids = sorted({gallery.resolve(person) for person in people})
    groups = [gallery.tracklets_of(person) for person in ids]
    for first, second in seen_together(groups, together_s):
        if first != second:
            raise InputError(
                f"one camera showed {ids[first]} and {ids[second]} at the same time, so they "
                "cannot be merged; split off the wrong sighting first"
            )
    tracklets = [t for group in groups for t in group]
    serial = gallery.take("next_serial")
    sides = {side for t in tracklets for side in t.cannot_link}
    for tracklet in tracklets:
        standing = tuple(side for side in tracklet.cannot_link if -side not in sides)
        gallery.amend(tracklet.key, must_link=serial, cannot_link=standing)
    name_clusters(gallery, [tracklets])


def split(gallery: Gallery, person: int, keys: Sequence[str]) -> None:
    """Give these tracklets to a person of their own. The rest keep the id."""
    tracklets = gallery.tracklets_of(person)
    chosen = [t for t in tracklets if t.key in keys]
    if len(chosen) < len(set(keys)):
        raise InputError(f"person {person} has changed; look at their sightings again")
    if not 0 < len(chosen) < len(tracklets):
        raise InputError("choose some of the person's sightings, and not all")
    serial = gallery.take("next_serial")
    for t in tracklets:
        if t.key in keys:
            gallery.amend(
                t.key, person=None, must_link=serial, cannot_link=(*t.cannot_link, serial)
            )
        else:
            gallery.amend(t.key, cannot_link=(*t.cannot_link, -serial))
    name_clusters(gallery, [[gallery.tracklets[t.key] for t in chosen]])


def reject(gallery: Gallery, person: int, other: int) -> None:
    """Keep two people apart, until an operator merges them."""
    if gallery.resolve(person) == gallery.resolve(other):
        raise InputError(f"{person} and {other} are one person by now; split them instead")
    groups = [gallery.tracklets_of(person), gallery.tracklets_of(other)]
    if told_apart(groups):
        return
    serial = gallery.take("next_serial")
    for side, tracklets in zip((serial, -serial), groups, strict=True):
        for tracklet in tracklets:
            gallery.amend(tracklet.key, cannot_link=(*tracklet.cannot_link, side))


def hold(gallery: Gallery, person: int, held: bool) -> None:
    """Mark all of a person's tracklets as held, or none."""
    held_as = gallery.resolve(person) if held else 0
    for tracklet in gallery.tracklets_of(person):
        gallery.amend(tracklet.key, held=held, held_as=held_as)
