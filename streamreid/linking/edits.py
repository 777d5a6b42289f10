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
    bond, rifts = gallery.take("next_serial"), {rift for t in tracklets for rift in t.cannot_link}
    for tracklet in tracklets:
        standing = tuple(rift for rift in tracklet.cannot_link if -rift not in rifts)
        gallery.amend(tracklet.key, must_link=bond, cannot_link=standing)
    name_clusters(gallery, [tracklets], 0)


def split(gallery: Gallery, person: int, keys: Sequence[str]) -> None:
    """Give these tracklets to a person of their own. The earlier part keeps the id."""
    tracklets = gallery.tracklets_of(person)
    chosen = [t for t in tracklets if t.key in keys]
    if len(chosen) < len(set(keys)):
        raise InputError(f"person {person} has changed; look at their sightings again")
    if not 0 < len(chosen) < len(tracklets):
        raise InputError("choose some of the person's sightings, and not all")
    serial = gallery.take("next_serial")
    for t in tracklets:
        rift, bond = (serial, serial) if t.key in keys else (-serial, t.must_link)
        gallery.amend(t.key, must_link=bond, cannot_link=(*t.cannot_link, rift))
    name_clusters(gallery, [[t for t in tracklets if t.key not in keys], chosen], 0)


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
    for tracklet in gallery.tracklets_of(person):
        gallery.amend(tracklet.key, held=held)
