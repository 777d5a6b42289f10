"""Ranking the gallery's people against a query. The scan is exact."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamreid.arrays import Floats, sigmoid
from streamreid.gallery.evidence import reliability
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.people import Person, describe_person
from streamreid.gallery.records import Tracklet
from streamreid.gallery.settings import LinkSettings
from streamreid.gallery.site import Site


@dataclass(frozen=True, slots=True)
class Filter:
    """Keeps the people who were in one of these cameras, at some time in this span."""

    cameras: Sequence[str] = ()
    since: float = -math.inf
    until: float = math.inf

    def admits(self, tracklet: Tracklet) -> bool:
        in_camera = not self.cameras or tracklet.camera in self.cameras
        return in_camera and tracklet.end >= self.since and tracklet.start <= self.until

    def people(self, gallery: Gallery) -> list[int]:
        return sorted(
            p for p, own in gallery.members.items() if any(map(self.admits, own.values()))
        )


@dataclass(frozen=True, slots=True)
class Match:
    person: Person
    probability: float
    site_calibrated: bool = False  # False: the probability rests on the model's own calibration


def by_likeness(
    gallery: Gallery, site: Site, vectors: Floats, weights: Floats, people: list[int]
) -> dict[int, float]:
    """Log odds, for each of `people`, that they are the one whom the centred vectors show."""
    settings, calibration = LinkSettings(), site.current_calibration
    tracklets, firsts, found = _tracklets_by_person(gallery, people, site.space.id)
    if not tracklets:
        return {}
    own_weights = np.array([t.weight for t in tracklets])
    shares = np.minimum(weights, settings.full_weight)
    shares = (shares / shares.sum()).astype(np.float32)
    cosines = site.vectors(tracklets) @ (shares @ vectors)
    expected = (
        calibration.same_mean
        * reliability(own_weights, settings)
        * (shares @ reliability(weights, settings))
    )
    evidence = calibration.log_ratio(cosines, expected)
    # A query shows one view. Any of a person's tracklets may be that view, so they are mixed.
    mixture = np.minimum(own_weights, settings.full_weight)
    totals = np.logaddexp.reduceat(evidence + np.log(mixture), firsts) - np.log(
        np.add.reduceat(mixture, firsts)
    )
    return dict(zip(found, (totals - math.log(len(found) + 1)).tolist(), strict=True))


def by_attributes(gallery: Gallery, wanted: Sequence[int], people: list[int]) -> dict[int, float]:
    """The chance, for each of `people`, that they have all the attributes with these indices."""
    described = [p for p in people if next(iter(gallery.members[p].values())).attributes_f16]
    tracklets, firsts, found = _tracklets_by_person(gallery, described)
    if not tracklets:
        return {}
    packed = np.frombuffer(b"".join([t.attributes_f16 for t in tracklets]), "<f2")
    logits = packed.reshape(len(tracklets), -1)[:, list(wanted)]
    weights = np.sqrt([t.weight for t in tracklets])[:, None]
    chances = sigmoid(np.add.reduceat(logits * weights, firsts) / np.add.reduceat(weights, firsts))
    return dict(zip(found, chances.prod(axis=1).tolist(), strict=True))


def best_matches(
    gallery: Gallery, scores: dict[int, float], limit: int, site_calibrated: bool
) -> list[Match]:
    """`scores` are log probabilities."""
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)[:limit]
    return [
        Match(describe_person(gallery, p), math.exp(scores[p]), site_calibrated) for p in ranked
    ]


def _tracklets_by_person(
    gallery: Gallery, people: list[int], space: str | None = None
) -> tuple[list[Tracklet], list[int], list[int]]:
    """The people's tracklets in a row, where each person's begin, and those people."""
    tracklets: list[Tracklet] = []
    firsts, found = [], []
    for person in people:
        if own := [t for t in gallery.members[person].values() if space in (None, t.space)]:
            firsts.append(len(tracklets))
            found.append(person)
            tracklets += own
    return tracklets, firsts, found
