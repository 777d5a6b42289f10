"""Which of a finished tracklet's crops are worth training on."""

from collections.abc import Sequence

import cv2
import numpy as np

from streamreid.core.arrays import Floats, Image, unit
from streamreid.core.observations import CropFeatures

MIN_QUALITY = 0.4
MIN_CROPS = 3
USUAL_CROPS = 8
MAX_CROPS = 24
SECONDS_PER_EXTRA_CROP = 1.0
MIN_TRAVEL = 0.25  # in heights of the person
REPEAT_COSINE = 0.98
MIXED_COSINE = 0.45  # between two parts of a tracklet, as a share of that within them
FLAT_LEVELS = 0.12
FLAT_SHARE = 0.25


def select(looks: Sequence[CropFeatures], path: Floats) -> list[CropFeatures]:
    """Varied, clean looks in time order; none for a doubtful tracklet.

    `path` is (N, 5): the time, then an xyxy box.
    """
    clean = [look for look in looks if look.quality >= MIN_QUALITY and not look.damaged]
    clean = [look for look in clean if not is_smeared(look.crop_rgb)]
    if len(clean) < MIN_CROPS or _never_moves(path):
        return []
    descriptors = np.array([look.descriptor for look in clean])
    if change_of_person(descriptors)[1] < MIXED_COSINE:
        return []
    wanted = min(MAX_CROPS, USUAL_CROPS + (path[-1, 0] - path[0, 0]) / SECONDS_PER_EXTRA_CROP)
    cosines = descriptors @ descriptors.T
    chosen = [int(np.argmax([look.quality for look in clean]))]
    while len(chosen) < wanted and (nearest := cosines[chosen].max(axis=0)).min() < REPEAT_COSINE:
        chosen.append(int(nearest.argmin()))
    return [clean[index] for index in sorted(chosen)] if len(chosen) >= MIN_CROPS else []


def change_of_person(descriptors: Floats) -> tuple[int, float]:
    """Where a tracklet's looks differ most before and after, and the cosine across that cut
    as a share of the cosine within its two sides."""
    count = len(descriptors)
    if count < 4:
        return 0, 1.0
    cuts = np.arange(2, count - 1)
    before = descriptors.cumsum(axis=0)[cuts - 1]
    after = descriptors.sum(axis=0) - before
    across = (before * after).sum(axis=1) / (cuts * (count - cuts))
    pairs = cuts * (cuts - 1) + (count - cuts) * (count - cuts - 1)
    within = ((before**2).sum(axis=1) + (after**2).sum(axis=1) - count) / pairs
    best = int((unit(before) * unit(after)).sum(axis=1).argmin())
    return int(cuts[best]), float(across[best] / max(within[best], 1e-3))


def is_smeared(crop_rgb: Image) -> bool:
    """Lost packets leave a band of flat grey, or one row repeated down the picture."""
    steps = cv2.absdiff(crop_rgb[1:], crop_rgb[:-1]).mean(axis=(1, 2))
    return bool((steps < FLAT_LEVELS).mean() > FLAT_SHARE)


def _never_moves(path: Floats) -> bool:
    """A poster or a coat stand. Quantiles, because passers-by jog its box."""
    centres = (path[:, 1:3] + path[:, 3:5]) / 2
    height = np.median(path[:, 4] - path[:, 2])
    low, high = np.quantile(centres, (0.05, 0.95), axis=0)
    return bool(np.hypot(*(high - low)) < MIN_TRAVEL * height)
