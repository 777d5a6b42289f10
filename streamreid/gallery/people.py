"""People, as users see them."""

from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from streamreid.core.arrays import sigmoid
from streamreid.core.vocabulary import shown_attributes
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.records import Tracklet

SAME_VISIT_S = 10.0  # tracklets closer than this in one camera are one sighting
REPRESENTATIVES = 32  # so many of a person's tracklets speak for the rest


@dataclass(frozen=True, slots=True)
class Sighting:
    """One visit to one camera. Times are seconds since the epoch."""

    camera: str
    start: float
    end: float
    thumbnail_key: str
    tracklets: tuple[str, ...]
    confirmed: bool  # by an operator
    probability: float | None = None  # that it shows its person; None if that was never weighed


@dataclass(frozen=True, slots=True)
class Person:
    """Someone in the gallery, and where they were seen."""

    id: int
    sightings: tuple[Sighting, ...]  # in time order
    attributes: tuple[str, ...]  # estimates, the surest first
    held: bool  # kept past the retention period

    @property
    def cameras(self) -> list[str]:
        """In the order in which they first saw the person."""
        return list(dict.fromkeys(sighting.camera for sighting in self.sightings))

    @property
    def first_seen(self) -> float:
        """Seconds since the epoch."""
        return self.sightings[0].start

    @property
    def last_seen(self) -> float:
        """Seconds since the epoch."""
        return max(sighting.end for sighting in self.sightings)


def describe_person(gallery: Gallery, person: int) -> Person:
    """`person` is a current id, as `Gallery.resolve` gives."""
    tracklets = list(gallery.members[person].values())
    space = gallery.sites[tracklets[0].space].space
    attributes = shown_attributes(
        space.attribute_names, attribute_probabilities(tracklets), space.attribute_thresholds
    )
    sightings = tuple(
        Sighting(
            visit[0].camera,
            visit[0].start,
            max(t.end for t in visit),
            max(visit, key=lambda t: t.weight).key,
            tuple(t.key for t in visit),
            all(t.must_link for t in visit),
            visit_probability(visit),
        )
        for visit in visits_of(tracklets)
    )
    return Person(person, sightings, attributes, any(t.held for t in tracklets))


def visit_probability(visit: list[Tracklet]) -> float | None:
    """That these tracklets show their person: the weighted mean of those that were weighed."""
    weighed = [(1.0 if t.must_link else t.probability, t.weight) for t in visit]
    known = [(value, weight) for value, weight in weighed if value is not None]
    if not known:
        return None
    return sum(value * weight for value, weight in known) / sum(weight for _, weight in known)


def representatives_of(tracklets: Iterable[Tracklet]) -> list[Tracklet]:
    """The latest few. A store gives a person's tracklets back in no particular order."""
    return sorted(tracklets, key=attrgetter("end"))[-REPRESENTATIVES:]


def attribute_probabilities(tracklets: list[Tracklet]) -> np.ndarray:
    """(A,) for one person's tracklets; empty if their model gives no attributes."""
    tracklets = [t for t in tracklets if t.attributes_f16]
    if not tracklets:
        return np.empty(0)
    weights = np.sqrt([t.weight for t in tracklets])
    return sigmoid(weights @ np.array([t.attributes for t in tracklets]) / weights.sum())


def visits_of(tracklets: list[Tracklet]) -> list[list[Tracklet]]:
    """One person's tracklets, grouped by visit to a camera, in time order."""
    visits: list[list[Tracklet]] = []
    current: dict[str, tuple[list[Tracklet], float]] = {}
    for tracklet in sorted(tracklets, key=lambda t: (t.start, t.camera)):
        visit, end = current.get(tracklet.camera, ([], -np.inf))
        if tracklet.start - end > SAME_VISIT_S:
            visits.append(visit := [])
        visit.append(tracklet)
        current[tracklet.camera] = visit, max(end, tracklet.end)
    return visits
