"""What everyone in a camera has in common: its light, its angle and its background."""

import numpy as np

from streamreid.core.arrays import Floats, Ints
from streamreid.gallery.site import SITE_WIDE

# Each effect is shrunk towards zero as though this many sightings had shown none of it.
# A person's is barely shrunk, so the first few people keep their own looks.
PERSON_SHRINK, CAMERA_SHRINK, SITE_SHRINK = 0.5, 1.5, 1.5


def fit_centres(
    descriptors: Floats, weights: Floats, people: Ints, cameras: list[str]
) -> dict[str, Floats]:
    """Fit descriptor = site + camera + person by ridge regression, and return site + camera.

    A person counts once in each camera, however long they stay.
    """
    names, camera_of = np.unique(cameras, return_inverse=True)
    people = np.unique(people, return_inverse=True)[1]
    cells, cell_of = np.unique(people * len(names) + camera_of, return_inverse=True)
    totals = np.bincount(cell_of, weights)
    means = _sums(descriptors * (weights / totals[cell_of])[:, None], cell_of)
    trust = np.minimum(totals, 1)
    person, camera = np.divmod(cells, len(names))

    # People are eliminated from the normal equations, which couples the cameras that saw each.
    share = trust / (np.bincount(person, trust) + PERSON_SHRINK)[person]
    residuals = means - _sums(means * share[:, None], person)[person]
    normal, (one, other) = np.diag(np.bincount(camera, trust)), _pairs_within(person)
    np.subtract.at(normal, (camera[one], camera[other]), trust[one] * share[other])
    design = np.c_[np.ones(len(names)), np.eye(len(names))]  # the site, then each camera
    ridge = np.diag([SITE_SHRINK] + [CAMERA_SHRINK] * len(names))
    pulls = design.T @ _sums(residuals * trust[:, None], camera)
    effects = np.linalg.solve(design.T @ normal @ design + ridge, pulls)
    centres = dict(zip(names.tolist(), effects[0] + effects[1:], strict=True))
    return centres | {SITE_WIDE: effects[0] + effects[1:].mean(axis=0)}


def _sums(rows: Floats, labels: Ints) -> Floats:
    """By label; the labels run from 0, with none left out."""
    order = np.argsort(labels, kind="stable")
    return np.add.reduceat(rows[order], np.flatnonzero(np.diff(labels[order], prepend=-1)))


def _pairs_within(labels: Ints) -> tuple[Ints, Ints]:
    """Every ordered pair of places that hold the same label. The labels are sorted."""
    counts = np.bincount(labels)[labels]
    one = np.repeat(np.arange(len(labels)), counts)
    within = np.arange(len(one)) - np.repeat(np.cumsum(counts) - counts, counts)
    return one, np.searchsorted(labels, labels)[one] + within
