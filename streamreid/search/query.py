"""Someone to look for, and the evidence that a tracklet shows them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamreid.core.arrays import Bools, Floats
from streamreid.core.calibration import Calibration
from streamreid.gallery.records import Tracklet
from streamreid.gallery.settings import LinkSettings
from streamreid.gallery.site import SITE_WIDE, Site
from streamreid.gallery.watch_records import View

UNCENTRED_COSINE = 0.6  # over the people seen: what strangers share until the centres are known
PRIOR_PEOPLE = 30
MANY_PICTURES = 1.3  # the cosine of very many, as a share of a tracklet's
HALF_PICTURES = 0.9
RIVALS = 20
RIVALRY = 0.6
SMALL_CROWD = 30
MAX_EVIDENCE = 60.0  # its exponential fits in 32 bits


@dataclass(frozen=True, slots=True)
class Query:
    """Its arrays may have a further first axis, for many queries at once."""

    vector: Floats  # the mean of the centred views
    trust: Floats  # the factor by which few or poor crops lower its cosines

    @staticmethod
    def of(views: Sequence[View | Tracklet], site: Site, settings: LinkSettings) -> "Query":
        """For these views of one person."""
        both = Query.each([views], site, settings)
        return Query(both.vector[0], both.trust[0])

    @staticmethod
    def each(
        groups: Sequence[Sequence[View | Tracklet]], site: Site, settings: LinkSettings
    ) -> "Query":
        """One for each group of views."""
        views = [view for group in groups for view in group]
        firsts = np.cumsum([0, *map(len, groups[:-1])])
        weights = np.array([view.weight for view in views], np.float32)
        shares = capped_weights(weights, settings)
        # A user's pictures differ more than one tracklet's crops do, so each further one adds more.
        pictures = np.array([view.camera == SITE_WIDE for view in views])
        trust = np.where(
            pictures,
            MANY_PICTURES * np.sqrt(weights / (weights + HALF_PICTURES)),
            reliability(weights, settings),
        )
        totals = np.add.reduceat(shares, firsts)
        return Query(
            np.add.reduceat(site.vectors(views) * shares[:, None], firsts) / totals[:, None],
            np.add.reduceat(trust * shares, firsts) / totals,
        )


def reliability(weights: Floats, settings: LinkSettings) -> Floats:
    """The factor by which few or poor crops lower a descriptor's cosine with its own person."""
    return np.sqrt(weights / (weights + settings.half_weight))


def capped_weights(weights: Floats, settings: LinkSettings) -> Floats:
    """How much each of a person's tracklets counts."""
    return np.minimum(weights, settings.full_weight)


def likelihoods(
    site: Site, cosines: Floats, weights: Floats, trust: Floats, settings: LinkSettings
) -> Floats:
    """Each tracklet's likelihood ratio, times its weight.

    A query shows one view, and any of a person's tracklets may be that view. So a person's ratio
    is the sum of these over the sum of their weights.
    """
    calibration = _across_cameras(site)
    expected = reliability(weights, settings) * (calibration.same_mean * trust)
    evidence = np.clip(calibration.log_ratio(cosines, expected), -MAX_EVIDENCE, MAX_EVIDENCE)
    return np.asarray(np.exp(evidence, out=evidence) * capped_weights(weights, settings))


def _across_cameras(site: Site) -> Calibration:
    """A query has only looks to go on, so it allows for how little a young site has shown."""
    own = site.current_calibration
    shared = UNCENTRED_COSINE / max(site.people + 1, 2)
    return Calibration(
        shared + (1 - shared) * own.same_mean,
        shared + (1 - shared) * max(own.different_mean, 0),
        strangers_deviation(site),
    )


def strangers_deviation(site: Site) -> float:
    """Of strangers' cosines: the model's at first, and the site's own as it sees more people."""
    known = site.people / (site.people + PRIOR_PEOPLE)
    own = site.current_calibration.deviation
    return math.sqrt(known * own**2 + (1 - known) * site.space.calibration.deviation**2)


def doubt(rivals: Floats | int, crowd: int) -> Floats:
    """The likelihood ratio at which a match is as likely right as wrong.

    `rivals` is the sum of the other people's ratios, which is about their number if nothing is
    known of them. It counts less than in full, as some of them are the same person under other ids.
    """
    return np.asarray((min(crowd, SMALL_CROWD) + 1) ** (1 - RIVALRY) * (rivals + 1) ** RIVALRY)


def probabilities(ratios: Floats, admitted: Bools) -> Floats:
    """Each person's probability, given everyone's likelihood ratio. NaN stays NaN."""
    known = ratios[admitted & ~np.isnan(ratios)]
    nearest = np.partition(known, -RIVALS)[-RIVALS:] if len(known) > RIVALS else known
    own = np.maximum(ratios, nearest.min(initial=np.inf))
    rivals = np.maximum(nearest.sum() - own, 0)
    return np.asarray(ratios / (ratios + doubt(rivals, len(known))))
