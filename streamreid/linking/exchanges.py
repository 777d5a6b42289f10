"""Which cameras share their people, and to which people come back.

Two cameras that have never shared anyone may be in different places altogether.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from streamreid.core.arrays import Floats
from streamreid.gallery.records import Tracklet
from streamreid.gallery.site import Exchange, Site

MAX_CAMERAS_EACH = 12  # a person's latest
MAX_LINKS_EACH = 8.0
# As though so many links had been made among so many people.
PRIOR_LINKS = 0.5
PRIOR_PEOPLE = 2.0


def fit_exchanges(people: Iterable[list[Tracklet]]) -> tuple[Exchange, ...]:
    """Count the links between each pair of cameras, and within each; a doubtful one counts less."""
    links: dict[tuple[str, str], list[float]] = defaultdict(list)
    for tracklets in people:
        seen: dict[str, float] = defaultdict(float)
        for tracklet in reversed(tracklets):
            seen[tracklet.camera] += tracklet.probability or 1.0
        cameras = sorted(itertools.islice(seen, MAX_CAMERAS_EACH))
        for one, other in itertools.combinations_with_replacement(cameras, 2):
            count = max(seen[one] - 1, 0.0) if one == other else min(seen[one], seen[other])
            links[one, other].append(min(count, MAX_LINKS_EACH))
    # One of these people may be the very link in question, which must not vouch for itself.
    return tuple(
        Exchange(*cameras, sum(counts) - max(counts), len(counts))
        for cameras, counts in sorted(links.items())
    )


class Exchanges:
    """A site's exchanges, ready to use."""

    def __init__(self, site: Site) -> None:
        self._links: dict[str, dict[str, float]] = defaultdict(dict)
        for exchange in site.exchanges:
            self._links[exchange.source][exchange.target] = exchange.links
        self._people = {e.source: e.people for e in site.exchanges if e.source == e.target}

    def log_rates(self, cameras: list[str]) -> Floats:
        """(C, C): the log of two cameras' links for each person whom the quieter one has seen."""
        places = {camera: place for place, camera in enumerate(cameras)}
        links = np.zeros((len(cameras),) * 2)
        for camera, place in places.items():
            for other in self._links[camera].keys() & places.keys():
                links[place, places[other]] = self._links[camera][other]
        people = [self._people.get(camera, 0) for camera in cameras]
        rates = np.maximum(links, links.T) + PRIOR_LINKS
        return np.asarray(np.log(rates / (np.minimum.outer(people, people) + PRIOR_PEOPLE)))
