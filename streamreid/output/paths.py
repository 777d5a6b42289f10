"""From tracks and their people to a box for each person in each frame."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from streamreid.core.arrays import Floats
from streamreid.tracking.trails import BOX, FRAME, SCORE, TIME, fill

HIDDEN_S = 6.0  # the longest occlusion across which a person's boxes are filled in
AT_EDGE_S = 1.0  # the same at the picture's edge, where they have probably stepped out
EDGE_SHARE = 0.02
MAX_SPEED = 1.5  # heights a second


def people_paths(
    trails: Mapping[int, Floats], people: Mapping[int, int | None], size_hw: tuple[int, ...]
) -> list[tuple[int, Floats]]:
    """Return (person, trail) for each unbroken stay in one camera, with a row for every frame."""
    by_person: dict[int, list[Floats]] = defaultdict(list)
    for track, trail in trails.items():
        if (person := people.get(track)) is not None:
            by_person[person].append(trail)
    paths = []
    for person, parts in by_person.items():
        rows = one_row_per_frame(np.concatenate(parts))
        paths += [(person, fill(stay)) for stay in np.split(rows, _departures(rows, size_hw))]
    return paths


def one_row_per_frame(rows: Floats) -> Floats:
    """Sort by frame; of two boxes in one frame, keep the surer."""
    rows = rows[np.lexsort((-rows[:, SCORE], rows[:, FRAME]))]
    return rows[np.diff(rows[:, FRAME], prepend=-1) > 0]


def _departures(rows: Floats, size_hw: tuple[int, ...]) -> np.ndarray:
    """The rows before which the person was out of view, rather than hidden."""
    left, top, right, bottom = rows[:, BOX].T
    margin = EDGE_SHARE * size_hw[1]
    at_edge = (left < margin) | (right > size_hw[1] - margin)
    gaps_s = np.diff(rows[:, TIME])
    heights = np.maximum((bottom - top)[1:], (bottom - top)[:-1])
    moved = np.hypot(np.diff(left + right), np.diff(top + bottom)) / 2 / heights
    limits_s = np.where(at_edge[1:] & at_edge[:-1], AT_EDGE_S, HIDDEN_S)
    return np.flatnonzero((gaps_s > limits_s) | (moved > 0.5 + MAX_SPEED * gaps_s)) + 1
