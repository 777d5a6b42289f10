"""Everything known about a site is a function of its latest tracklets and their links."""

import itertools
from collections import defaultdict
from dataclasses import astuple

import numpy as np
from msgspec.structs import replace

from streamreid.core.calibration import Calibration
from streamreid.gallery.records import EmbeddingSpace, Tracklet, pack
from streamreid.gallery.settings import LinkSettings
from streamreid.gallery.site import Overlap, Site, descriptors_of
from streamreid.linking.centring import fit_centres
from streamreid.linking.evidence import gaps_between, same_camera
from streamreid.linking.exchanges import fit_exchanges
from streamreid.linking.overlaps import fit_overlaps
from streamreid.linking.transits import fit_transits
from streamreid.search.query import reliability

CALIBRATION_TRACKLETS, CALIBRATIONS = 1000, 5
SUSPECT_SPREAD = 1.25  # times the usual one
MIN_STRANGERS = 10  # pairs of people seen together, before the site's own calibration counts
NORMAL_QUARTILES = 1.349  # deviations between them
PRIOR_STRANGERS, PRIOR_PEOPLE = 10, 5
FEW_PAIRS = 20
MAX_OVERLAP_LINKS, MAX_PER_PERSON = 80, 40


def learn_site(space: EmbeddingSpace, tracklets: list[Tracklet], settings: LinkSettings) -> Site:
    """`tracklets` all have a person, and come in order of their start."""
    if not tracklets:
        return Site(space)
    centres = fit_centres(
        descriptors_of(tracklets),
        np.minimum([t.weight for t in tracklets], settings.full_weight),
        np.array([t.person for t in tracklets]),
        [t.camera for t in tracklets],
    )
    packed = {camera: pack(centre) for camera, centre in centres.items()}
    site = Site(space, packed, people=len({t.person for t in tracklets}))
    site = replace(site, calibration=_steady_calibration(site, tracklets, settings))
    people: dict[int | None, list[Tracklet]] = defaultdict(list)
    for tracklet in tracklets:
        if tracklet.weight >= settings.min_weight:
            people[tracklet.person].append(tracklet)
    site = replace(site, exchanges=fit_exchanges(people.values()))
    if not settings.learn_topology:
        return site
    return replace(
        site, overlaps=_overlaps(list(people.values())), transits=fit_transits(people.values())
    )


def _steady_calibration(
    site: Site, tracklets: list[Tracklet], settings: LinkSettings
) -> Calibration | None:
    """The latest stretch's, unless a party of look-alikes has widened it; then the median one."""
    size = CALIBRATION_TRACKLETS
    firsts = range(max(len(tracklets) - size, 0), -1, -size // 2)[:CALIBRATIONS]
    found = [_calibrate(site, tracklets[n : n + size], settings) for n in firsts]
    rows = [astuple(calibration) for calibration in found if calibration]
    usual = Calibration(*np.median(rows, axis=0).tolist()) if rows else None
    if found[0] and usual and found[0].deviation <= SUSPECT_SPREAD * usual.deviation:
        return found[0]
    return usual


def _calibrate(site: Site, tracklets: list[Tracklet], settings: LinkSettings) -> Calibration | None:
    """Tracklets seen together in one camera are strangers; links across cameras are one person."""
    tracklets = [t for t in tracklets if t.weight >= settings.min_weight]
    if not tracklets:
        return None
    shipped, vectors = site.space.calibration, site.vectors(tracklets)
    cosines, alongside = vectors @ vectors.T, same_camera(tracklets)
    people = np.unique([t.person or 0 for t in tracklets], return_inverse=True)[1]
    linked = np.equal.outer(people, people)
    rows, columns = np.nonzero(alongside & ~linked & (gaps_between(tracklets) < 0))
    strangers = len(set(zip(people[rows].tolist(), people[columns].tolist(), strict=True))) / 2
    if strangers < MIN_STRANGERS:
        return None
    different = cosines[rows, columns]
    share = strangers / (strangers + PRIOR_STRANGERS)
    # Quartiles, because a few of these pairs are two boxes on one person or one poster.
    low, middle, high = np.quantile(different, (0.25, 0.5, 0.75)).tolist()
    different_mean = _blend(shipped.different_mean, middle, share)
    deviation = _blend(shipped.deviation, (high - low) / NORMAL_QUARTILES, share)

    rows, columns = np.nonzero(linked & ~alongside)
    same_mean = shipped.same_mean
    if len(rows):
        trust = reliability(np.array([t.weight for t in tracklets]), settings)
        counts = np.bincount(people[rows])
        # A person has at most one vote. One with few tracklets has less: theirs were linked
        # because they were alike, which would push the estimate up.
        votes = counts[people[rows]] / (counts[people[rows]] + FEW_PAIRS) ** 2
        found = (votes @ cosines[rows, columns]) / (votes @ (trust[rows] * trust[columns]))
        voters = float(votes.sum())
        same_mean = _blend(same_mean, float(found), voters / (voters + PRIOR_PEOPLE))
    return Calibration(same_mean, different_mean, deviation)


def _blend(shipped: float, found: float, share: float) -> float:
    return float(shipped + share * (found - shipped))


def _overlaps(people: list[list[Tracklet]]) -> tuple[Overlap, ...]:
    links: dict[tuple[str, str], list[tuple[Tracklet, Tracklet]]] = defaultdict(list)
    for tracklets in people:
        with_paths = [t for t in tracklets[-MAX_PER_PERSON:] if t.path_f32]
        for first, second in itertools.permutations(with_paths, 2):
            if first.camera < second.camera and max(first.start, second.start) < min(
                first.end, second.end
            ):
                links[first.camera, second.camera].append((first, second))
    # By both ends, so that which camera's name comes first makes no difference.
    latest = (
        sorted(pairs, key=lambda pair: sorted((t.end, t.start) for t in pair))[-MAX_OVERLAP_LINKS:]
        for pairs in links.values()
    )
    return tuple(overlap for pairs in latest for overlap in fit_overlaps(pairs))
