"""All the watches of one space, weighed against the visits in view in one product."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
from msgspec.structs import replace

from streamreid.core.arrays import Floats
from streamreid.core.calibration import Calibration
from streamreid.core.vocabulary import PETA_ATTRIBUTES
from streamreid.gallery.exclusion import seen_together
from streamreid.gallery.people import attribute_probabilities, representatives_of
from streamreid.gallery.records import Tracklet, pack, seen_in
from streamreid.gallery.settings import LinkSettings
from streamreid.gallery.site import Site
from streamreid.gallery.watch_records import Hours, Watch
from streamreid.search.query import MAX_EVIDENCE, Query, capped_weights, doubt, strangers_deviation

# A watch must decide on a person's first views, often at a site that has seen few people. The
# centres of such a site are mostly those people's own looks, so only a share is taken off.
HALF_CENTRED_PEOPLE = 3
UNCENTRED_COSINE = 0.25  # over the people seen: what strangers then still share

# A poor crop may be anyone's, so it must match better: by this share of the expected cosine.
POOR_VIEW_MARGIN = 0.3
POOR_VIEW_WEIGHT = 0.5  # the weight at which that margin has halved

ABSENT_ODDS = 4.5  # a watch is tried on everyone who passes, and its person seldom does


@dataclass(frozen=True, slots=True)
class Visit:
    """Someone's stay in one camera. Until the linker names a tracklet, it is a visit alone."""

    tracklets: list[Tracklet]
    history: list[Tracklet]  # representatives of all of the person's tracklets

    @property
    def person(self) -> int | None:
        """None until the linker has named them."""
        return self.tracklets[0].person


class Watchlist:
    """A watch whose pictures this space has not described yet is left out."""

    def __init__(self, watches: Sequence[Watch], site: Site, settings: LinkSettings) -> None:
        self.site = site
        self._settings = settings
        space = site.space.id
        by_looks = [watch for watch in watches if space in watch.views]
        self.watches = by_looks + [watch for watch in watches if not watch.views]
        self.columns = {watch.name: column for column, watch in enumerate(self.watches)}
        self.thresholds = np.array([watch.threshold for watch in self.watches])
        self.of_person = [(c, w.person) for c, w in enumerate(self.watches) if w.person]
        self._centred = _partly_centred(site)
        views = [watch.views[space] for watch in by_looks]
        self._queries = Query.each(views, self._centred, settings) if views else None
        self._attributes = np.zeros((len(PETA_ATTRIBUTES), len(self.watches)), np.float32)
        for column, watch in enumerate(self.watches):
            self._attributes[[PETA_ATTRIBUTES.index(a) for a in watch.attributes], column] = 1

    def by_looks(self, visits: list[Visit], crowd: int) -> Floats:
        """(visits, watches) probabilities. Each visit has a tracklet in this space."""
        probabilities = np.ones((len(visits), len(self.watches)), np.float32)
        if self._queries:
            ratios = self._ratios(visits, self._queries)
            against = ABSENT_ODDS * doubt(crowd, crowd) + self._rivals(visits) @ ratios
            probabilities[:, : ratios.shape[1]] = ratios / (ratios + against)
        return probabilities

    def by_attributes(self, visits: list[Visit]) -> Floats:
        """(visits, watches): the probability of having all of a watch's attributes."""
        logs = np.full((len(visits), len(PETA_ATTRIBUTES)), -30, np.float32)
        for row, visit in enumerate(visits if self._attributes.any() else ()):
            probabilities = attribute_probabilities(visit.history)
            clear = visit.person or visit.tracklets[0].weight >= self._settings.min_weight
            if clear and len(probabilities) == len(PETA_ATTRIBUTES):
                logs[row] = np.log(probabilities + 1e-12)
        return np.asarray(np.exp(logs @ self._attributes))

    def _ratios(self, visits: list[Visit], queries: Query) -> Floats:
        """Each visit's likelihood ratios: its best view's, or else its person's on average."""
        space = self.site.space.id
        parts = [
            seen_in(space, tracklets)
            for visit in visits
            for tracklets in (_telling(visit.tracklets), visit.history)
        ]
        tracklets = {t.key: t for part in parts for t in part}
        rows = {key: row for row, key in enumerate(tracklets)}
        weights = np.array([t.weight for t in tracklets.values()], np.float32)
        cosines = self._centred.vectors(list(tracklets.values())) @ queries.vector.T
        ratios = np.exp(_evidence(self.site, cosines, weights, queries.trust))
        shares = capped_weights(weights, self._settings)
        places = [[rows[t.key] for t in part] for part in parts]
        return np.array(
            [
                np.maximum(
                    ratios[own].max(axis=0, initial=0),
                    shares[history] @ ratios[history] / max(shares[history].sum(), 1e-6),
                )
                for own, history in zip(places[::2], places[1::2], strict=True)
            ]
        )

    def _rivals(self, visits: list[Visit]) -> Floats:
        """A watch is for one person, so those who were seen together compete for it.

        A tracklet without a name may be a second box on someone, so it takes nothing from them.
        """
        rivals = np.zeros((len(visits),) * 2, np.float32)
        for pair in seen_together([visit.history for visit in visits], self._settings.together_s):
            for one, other in (pair, pair[::-1]):
                person = visits[one].person
                rival = visits[other].person
                rivals[one, other] = one != other and (not person or rival not in (None, person))
        return rivals


def _telling(visit: list[Tracklet]) -> list[Tracklet]:
    """The latest tracklets of a long visit, and those that raised its alerts."""
    return representatives_of(visit) + [t for t in visit if t.alerts]


def _partly_centred(site: Site) -> Site:
    share = site.people / (site.people + HALF_CENTRED_PEOPLE)
    centres = {
        camera: pack(share * np.frombuffer(centre, "<f2"))
        for camera, centre in site.centres_f16.items()
    }
    return replace(site, centres_f16=centres)


def _evidence(site: Site, cosines: Floats, weights: Floats, trust: Floats) -> Floats:
    """(tracklets, watches) log likelihood ratios."""
    own = site.current_calibration
    calibration = Calibration(own.same_mean, own.different_mean, strangers_deviation(site))
    expected = calibration.same_mean * trust
    shared = UNCENTRED_COSINE / max(site.people + 1, 2)
    margins = POOR_VIEW_MARGIN / (1 + weights[:, None] / POOR_VIEW_WEIGHT) * expected
    evidence = calibration.log_ratio(cosines - shared - margins, expected)
    return np.clip(evidence, -MAX_EVIDENCE, MAX_EVIDENCE)


def applies(watch: Watch, tracklet: Tracklet) -> bool:
    """Whether the watch was on duty for this tracklet."""
    return (
        (not watch.cameras or tracklet.camera in watch.cameras)
        and watch.created_at <= tracklet.stored_at <= (watch.expires_at or np.inf)
        and (not watch.hours or _during(watch.hours, tracklet.end))
    )


def _during(hours: Hours, time: float) -> bool:
    local = datetime.fromtimestamp(time, ZoneInfo(hours.zone))
    return (60 * local.hour + local.minute - hours.start) % 1440 < (
        (hours.end - hours.start) % 1440 or 1440
    )
