"""People, as users see them."""

from dataclasses import dataclass

import numpy as np

from streamreid.arrays import sigmoid
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.records import Tracklet
from streamreid.vocabulary import without_contradictions

SAME_VISIT_S = 5.0  # tracklets closer than this in one camera are one sighting


@dataclass(frozen=True, slots=True)
class Sighting:
    """One visit to one camera. Times are seconds since the epoch."""

    camera: str
    start: float
    end: float
    thumbnail_key: str


@dataclass(frozen=True, slots=True)
class Person:
    id: int
    sightings: tuple[Sighting, ...]  # in time order
    attributes: tuple[str, ...]  # estimates, the surest first

    @property
    def cameras(self) -> list[str]:
        return list(dict.fromkeys(sighting.camera for sighting in self.sightings))

    @property
    def first_seen(self) -> float:
        return self.sightings[0].start

    @property
    def last_seen(self) -> float:
        return max(sighting.end for sighting in self.sightings)


def describe_person(gallery: Gallery, person: int) -> Person:
    tracklets = sorted(gallery.members[person].values(), key=lambda t: (t.start, t.camera))
    names = gallery.sites[tracklets[0].space].space.attribute_names
    chances = attribute_chances(tracklets)
    attributes = without_contradictions(
        names[i] for i in np.argsort(-chances)[: int((chances > 0.5).sum())]
    )
    return Person(person, _sightings(tracklets), attributes)


def attribute_chances(tracklets: list[Tracklet]) -> np.ndarray:
    weights = np.sqrt([t.weight for t in tracklets])
    return sigmoid(weights @ np.array([t.attributes for t in tracklets]) / weights.sum())


def _sightings(tracklets: list[Tracklet]) -> tuple[Sighting, ...]:
    visits: list[list[Tracklet]] = []
    current: dict[str, tuple[list[Tracklet], float]] = {}
    for tracklet in tracklets:
        visit, end = current.get(tracklet.camera, ([], -np.inf))
        if tracklet.start - end > SAME_VISIT_S:
            visits.append(visit := [])
        visit.append(tracklet)
        current[tracklet.camera] = visit, max(end, tracklet.end)
    return tuple(
        Sighting(v[0].camera, v[0].start, max(t.end for t in v), max(v, key=lambda t: t.weight).key)
        for v in visits
    )
