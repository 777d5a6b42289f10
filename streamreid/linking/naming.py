"""Giving ids to clusters, so that ids change as little as they can."""

from collections import defaultdict

from streamreid.gallery.gallery import Gallery
from streamreid.gallery.records import Tracklet

SUBSTANTIAL = 0.3  # of the largest part's weight


def name_clusters(gallery: Gallery, clusters: list[list[Tracklet]], min_weight: float) -> set[int]:
    """Store each cluster as one person, and return the ids whose tracklets changed.

    After a split the earlier part keeps the id, unless it is only a scrap. After a merge the
    oldest id stands, and the others resolve to it.
    """
    inherited = _inheritances(clusters)
    changed: set[int] = set()
    for index, cluster in enumerate(clusters):
        person: int | None = None
        if inherited[index]:
            person, *merged = sorted(inherited[index])
            for old in merged:
                gallery.write("alias", str(old), person)
        elif sum(t.weight for t in cluster) >= min_weight:
            person = _found(gallery, cluster)
        for tracklet in cluster:
            if tracklet.person != person:
                changed |= {p for p in (tracklet.person, person) if p is not None}
                gallery.amend(tracklet.key, person=person)
    return changed


def _inheritances(clusters: list[list[Tracklet]]) -> dict[int, list[int]]:
    parts: dict[int, dict[int, list[Tracklet]]] = defaultdict(lambda: defaultdict(list))
    for index, cluster in enumerate(clusters):
        for tracklet in cluster:
            if tracklet.person is not None:
                parts[tracklet.person][index].append(tracklet)
    inherited: dict[int, list[int]] = defaultdict(list)
    for person, by_cluster in parts.items():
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
