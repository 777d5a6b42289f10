"""Ranking the gallery's people against a query. The scan is exact."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from streamreid.core.arrays import Bools, Floats, Ints, sigmoid
from streamreid.core.environment import usable_cores
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.records import Tracklet, seen_in
from streamreid.gallery.settings import LinkSettings
from streamreid.gallery.site import Site
from streamreid.search.query import Query, capped_weights, likelihoods, probabilities
from streamreid.search.shards import DescriptorShard, Shard

ROWS_AT_ONCE = 1000  # few enough to stay in the cache while each column is gathered

Term = tuple[Ints, Floats, Floats]  # tracklets' places, their weighted values, and their weights


@dataclass(frozen=True, slots=True)
class Filter:
    """Keeps the people who were in one of these cameras, at some time in this span."""

    cameras: Sequence[str] = ()
    since: float = -math.inf
    until: float = math.inf


class Index:
    """The gallery's tracklets as arrays, by camera. Results have a place for each of `people`."""

    def __init__(self, gallery: Gallery, settings: LinkSettings) -> None:
        self._gallery = gallery
        self._settings = settings
        self._changed = gallery.follow()
        self._people: Ints
        self._rebuild()

    def catch_up(self) -> None:
        """Take in the tracklets that have changed since the last call."""
        if len(self._places) > 2 * len(self._gallery.members) + 10_000:
            self._rebuild()
        current = [self._gallery.tracklets.get(key) for key in self._changed]
        for (key, old), new in zip(self._changed.items(), current, strict=True):
            for space, shards in self._shards.items() if old else ():
                shard = old and shards.get(old.camera)
                if shard and not (new and new.person and (not space or new.seen_in(space))):
                    shard.table.discard(key)
        changed = {key: new for key, new in zip(self._changed, current, strict=True) if new}
        self._changed.clear()
        for space in self._shards:
            self._put(space, changed)

    def prepare(self, site: Site) -> None:
        """Do now what the next search in this space would otherwise have to."""
        for camera, shard in self._described(site).items():
            shard.centre_on(site.centre_of(camera))

    @property
    def people(self) -> Ints:
        """The id at each place; some may have left the gallery."""
        if len(self._people) < len(self._places):
            self._people = np.fromiter(self._places, np.int64, len(self._places))
        return self._people

    @property
    def cameras(self) -> list[str]:
        """Those that have seen somebody."""
        return sorted(camera for camera, shard in self._shards[""].items() if shard.table.keys)

    def place_of(self, person: int) -> int:
        """Where a person is in `people`."""
        return self._places[person]

    def admitted(self, where: Filter) -> Bools:
        """Whether each person passes the filter."""
        admitted = np.zeros(len(self._places), bool)
        for camera, shard in self._shards[""].items():
            if not where.cameras or camera in where.cameras:
                table = shard.table
                inside = (table["ends"] >= where.since) & (table["starts"] <= where.until)
                admitted[table["places"][inside]] = True
        return admitted

    def last_seen(self) -> Floats:
        """When each person's latest tracklet ends."""
        times = np.full(len(self._places), -np.inf)
        for shard in self._shards[""].values():
            np.maximum.at(times, shard.table["places"], shard.table["ends"])
        return times

    def by_likeness(self, site: Site, query: Query, admitted: Bools) -> Floats:
        """The probability that each person is the query's; NaN for those of another space."""
        self.prepare(site)

        def weigh(shard: DescriptorShard) -> Term:
            weights = shard.table["weights"]
            cosines = shard.cosines(query.vector)
            return (
                shard.table["places"],
                likelihoods(site, cosines, weights, query.trust, self._settings),
                capped_weights(weights, self._settings),
            )

        return probabilities(self._means(_each(weigh, self._described(site).values())), admitted)

    def by_attributes(self, wanted: Sequence[int]) -> Floats:
        """The probability that each person has all these attributes; NaN where none are known."""
        product = np.ones(len(self._places))

        def gather(shard: Shard) -> Term:
            logits = shard.table["logits"].take(wanted, axis=1).T.astype(np.float32, order="C")
            return shard.table["places"], logits * shard.table["votes"], shard.table["votes"]

        terms = _each(gather, self._shards[""].values()) if wanted else []
        for row in range(len(wanted)):
            product *= sigmoid(
                self._means([(at, logits[row], votes) for at, logits, votes in terms])
            )
        return product

    def _means(self, terms: list[Term]) -> Floats:
        sums, totals = np.zeros((2, len(self._places)), np.float32)
        for places, values, weights in terms:
            np.add.at(sums, places, values)
            np.add.at(totals, places, weights)
        return np.divide(sums, totals, out=np.full(len(sums), np.nan), where=totals > 0)

    def _described(self, site: Site) -> dict[str, DescriptorShard]:
        if (space := site.space.id) not in self._shards:
            self._shards[space] = defaultdict(DescriptorShard)
            self._put(space, self._gallery.tracklets)
        return self._shards[space]

    def _rebuild(self) -> None:
        self._places: dict[int, int] = {}
        self._people = np.empty(0, np.int64)
        self._shards: dict[str, dict] = {"": defaultdict(Shard)}  # by space; "" has times
        self._changed.clear()
        self._put("", self._gallery.tracklets)

    def _put(self, space: str, tracklets: Mapping[str, Tracklet]) -> None:
        by_camera: dict[str, list[str]] = defaultdict(list)
        for key, t in tracklets.items():
            if t.person and (not space or t.seen_in(space)):
                by_camera[t.camera].append(key)
        for camera, own in by_camera.items():
            shard = self._shards[space][camera]
            shard.table.expect(len(own))
            for first in range(0, len(own), ROWS_AT_ONCE):
                keys = own[first : first + ROWS_AT_ONCE]
                some = [tracklets[key] for key in keys]
                places = [self._places.setdefault(t.person or 0, len(self._places)) for t in some]
                shard.put(keys, seen_in(space, some) if space else some, np.array(places))


def _each(work: Callable[[Any], Term], shards: Iterable[object]) -> list[Term]:
    with ThreadPoolExecutor(usable_cores()) as pool:  # one core cannot use all of memory's speed
        return list(pool.map(work, shards))


def best(scores: Floats, admitted: Bools, limit: int) -> Ints:
    """The places of the highest scores, best first. NaN counts as not admitted."""
    places = np.flatnonzero(admitted & ~np.isnan(scores))
    if limit < len(places):
        places = np.sort(places[np.argpartition(-scores[places], limit)[:limit]])
    return places[np.argsort(-scores[places], kind="stable")]
