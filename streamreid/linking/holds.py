"""Keeping a hold with the person who was held, when their tracklets part.

A hold marks the tracklets that the operator saw. Whoever has a marked tracklet is held, so after
a change only one of the parts may keep its marks.
"""

from collections import defaultdict

from streamreid.gallery.gallery import Before, Gallery
from streamreid.gallery.records import Tracklet


def settle_holds(gallery: Gallery, before: Before, by_operator: bool) -> None:
    """After an operator's change the part with the id stays held; after the linker's, the bulk."""
    moved: dict[tuple[int, int], list[Tracklet]] = defaultdict(list)  # by old id, and hold
    for key, old in before.items():
        new = gallery.tracklets.get(key)
        if old and old.person and new and new.held and new.person != old.person:
            moved[old.person, new.held_as].append(new)
    arrived = {t.key for tracklets in moved.values() for t in tracklets}
    for (person, hold), leavers in moved.items():
        members = gallery.members.get(person, {}).values()
        stayers = [t for t in members if t.held and t.held_as == hold and t.key not in arrived]
        marked = stayers + leavers
        heir = person if stayers and by_operator else holder_of(gallery, marked)
        for tracklet in marked:
            if heir is not None and tracklet.person != heir:
                gallery.amend(tracklet.key, held=False, held_as=0)


def holder_of(gallery: Gallery, marked: list[Tracklet]) -> int | None:
    """Who has most of these tracklets, and least else. None if nobody has any."""
    weights: dict[int, float] = defaultdict(float)
    for tracklet in marked:
        if tracklet.person is not None:
            weights[tracklet.person] += tracklet.weight

    def claim(person: int) -> float:
        return weights[person] ** 2 / sum(t.weight for t in gallery.members[person].values())

    return max(sorted(weights), key=claim, default=None)
