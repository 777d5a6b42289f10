"""Giving ids to clusters, so that ids change as little as they can."""

import math
from collections import defaultdict
from collections.abc import Container

from streamreid.gallery.gallery import Gallery
from streamreid.gallery.records import Tracklet
from streamreid.gallery.settings import LinkSettings
from streamreid.linking.holds import holding_part

SUBSTANTIAL = 0.3  # of the largest part's weight


def name_clusters(
    gallery: Gallery, clusters: list[list[Tracklet]], scraps: Container[int] = ()
) -> set[int]:
    """Store each cluster as one person, and return the ids whose tracklets changed.

    After a split the earlier part keeps the id, unless it is only a scrap. After a merge the
    oldest id stands, and the others resolve to it. The clusters at `scraps` stay unnamed.
    """
    inherited = _inheritances(clusters)
    changed: set[int] = set()
    for index, cluster in enumerate(clusters):
        person: int | None = None
        scrap = index in scraps
        if inherited[index] and not (scrap and _can_be_withdrawn(cluster)):
            person, *merged = sorted(inherited[index])
            for old in merged:
                gallery.write("alias", str(old), person)
        elif not scrap:
            person = _found(gallery, cluster)
        for tracklet in cluster:
            if person is not None and _had_id_withdrawn(gallery, tracklet, person):
                gallery.write("alias", str(tracklet.founded), person)
            if tracklet.person != person:
                changed |= {p for p in (tracklet.person, person) if p is not None}
                gallery.amend(tracklet.key, person=person)
    return changed


def is_scrap(cluster: list[Tracklet], doubtful: bool, settings: LinkSettings) -> bool:
    """Whether this is too little to call a person. It takes more if it may be someone known."""
    alive = [t for t in cluster if not t.inanimate]
    # A tracklet with no path comes from stills, and has no length.
    seen_s = sum(t.end - t.start if t.path_f32 else math.inf for t in alive)
    weight = sum(t.weight for t in alive)
    if doubtful and seen_s < settings.doubtful_seen_s and weight < settings.doubtful_weight:
        return True
    return seen_s < settings.min_seen_s or weight < settings.min_weight


def _can_be_withdrawn(cluster: list[Tracklet]) -> bool:
    """It has ended, and nobody has been told of it or has acted on it."""
    return all(
        t.closed and not (t.alerts or t.held or t.must_link or t.cannot_link) for t in cluster
    )


def _had_id_withdrawn(gallery: Gallery, tracklet: Tracklet, person: int) -> bool:
    """Users may have seen that id, so it should lead to whom the scrap has now joined."""
    old = tracklet.founded
    if tracklet.person is not None or old is None or old == person:
        return False
    return old not in gallery.members and str(old) not in gallery.aliases


def _inheritances(clusters: list[list[Tracklet]]) -> dict[int, list[int]]:
    parts: dict[int, dict[int, list[Tracklet]]] = defaultdict(lambda: defaultdict(list))
    for index, cluster in enumerate(clusters):
        for tracklet in cluster:
            if tracklet.person is not None:
                parts[tracklet.person][index].append(tracklet)
    inherited: dict[int, list[int]] = defaultdict(list)
    for person, by_cluster in parts.items():
        if (holder := holding_part(person, by_cluster, clusters)) is not None:
            inherited[holder].append(person)
            continue
        weights = {index: sum(t.weight for t in part) for index, part in by_cluster.items()}
        heirs = [
            index for index in weights if weights[index] >= SUBSTANTIAL * max(weights.values())
        ]
        inherited[min((min(t.start for t in by_cluster[i]), i) for i in heirs)[1]].append(person)
    return inherited


def _found(gallery: Gallery, cluster: list[Tracklet]) -> int:
    """Give back the id that a wrong merge took, or else a new one."""
    for person in sorted(t.founded for t in cluster if t.founded is not None):
        if str(person) in gallery.aliases:
            gallery.write("alias", str(person), None)
            return person
    person = gallery.take("next_person")
    gallery.amend(max(cluster, key=lambda t: t.weight).key, founded=person)
    return person
