"""What everyone in a camera has in common: its light, its angle and its background."""

import numpy as np

from streamreid.arrays import Floats, Ints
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
    means = np.zeros((len(cells), descriptors.shape[1]))
    np.add.at(means, cell_of, descriptors * (weights / totals[cell_of])[:, None])
    trust = np.minimum(totals, 1)
    person, camera = np.divmod(cells, len(names))

    # Columns: the site, then each camera. People are eliminated from the normal equations.
    design = np.c_[np.ones(len(cells)), np.eye(len(names))[camera]]
    firsts = np.flatnonzero(np.diff(person, prepend=-1))
    weighted = design * trust[:, None]
    by_person = np.add.reduceat(weighted, firsts)
    explained = weighted - trust[:, None] * (by_person / (by_person[:, :1] + PERSON_SHRINK))[person]
    ridge = np.diag([SITE_SHRINK] + [CAMERA_SHRINK] * len(names))
    effects = np.linalg.solve(explained.T @ design + ridge, explained.T @ means)
    centres = dict(zip(names.tolist(), effects[0] + effects[1:], strict=True))
    return centres | {SITE_WIDE: effects[0] + effects[1:].mean(axis=0)}
