"""Keeping a hold with the person who was held, when their tracklets part.

A hold marks the tracklets that the operator saw. Whoever has a marked tracklet is held, so after
a change only one of the parts may keep its marks.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping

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
        heir = person if stayers and by_operator else _holder_of(gallery, marked)
        for tracklet in marked:
            if heir is not None and tracklet.person != heir:
                gallery.amend(tracklet.key, held=False, held_as=0)


def holding_part(
    person: int, parts: Mapping[int, list[Tracklet]], clusters: list[list[Tracklet]]
) -> int | None:
    """Of the clusters that a person has parts in, the one to keep their id, if it is on hold."""
    if len(parts) == 1:
        return None
    marked = {i: sum(t.weight for t in part if t.held_as == person) for i, part in parts.items()}
    if not any(marked.values()):
        return None
    return max(marked, key=lambda index: _claim(marked[index], clusters[index]))


def _claim(marked_weight: float, whole: Iterable[Tracklet]) -> float:
    """High for whoever has most of the marked tracklets, and least else."""
    return marked_weight**2 / sum(t.weight for t in whole) if marked_weight else 0.0


def _holder_of(gallery: Gallery, marked: list[Tracklet]) -> int | None:
    """None if nobody has any of them."""
    weights: dict[int, float] = defaultdict(float)
    for tracklet in marked:
        if tracklet.person is not None:
            weights[tracklet.person] += tracklet.weight
    claims = {p: _claim(weights[p], gallery.members[p].values()) for p in sorted(weights)}
    return max(claims, key=claims.__getitem__, default=None)
