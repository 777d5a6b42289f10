"""Evidence from how long people take between cameras."""

import itertools
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from streamreid.gallery.records import Tracklet
from streamreid.gallery.site import Transit

MIN_LINKS = 8
LONGEST_S = 900.0  # a longer absence is not a walk from one camera to the next
USUAL = 1.0
IMPOSSIBLE = -1.0


def fit_transits(people: Iterable[list[Tracklet]]) -> tuple[Transit, ...]:
    """Learn from each person's moves between cameras; their tracklets come in time order."""
    gaps: dict[tuple[str, str], list[float]] = defaultdict(list)
    for tracklets in people:
        for earlier, later in itertools.pairwise(tracklets):
            if earlier.camera != later.camera and later.start - earlier.end < LONGEST_S:
                gaps[earlier.camera, later.camera].append(later.start - earlier.end)
    transits = []
    for (source, target), seconds in sorted(gaps.items()):
        if len(seconds) >= MIN_LINKS:
            fastest_s, slowest_s = np.quantile(seconds, (0.1, 0.9)).tolist()
            transits.append(Transit(source, target, fastest_s, slowest_s, len(seconds)))
    return tuple(transits)


def timing(gap_s: float, transit: Transit) -> float:
    """`USUAL`, `IMPOSSIBLE` or 0. A slow move says nothing, as people stop on the way."""
    if not transit.links and gap_s < transit.fastest_s and transit.fastest_s > 0:
        return IMPOSSIBLE
    if transit.fastest_s <= 0:  # the views overlap, and positions say more
        return 0.0
    if gap_s < transit.fastest_s / 2 - 1:
        return IMPOSSIBLE
    return USUAL if 0.8 * transit.fastest_s <= gap_s <= 1.25 * transit.slowest_s else 0.0
