"""From a cosine to evidence that two descriptors show one person."""

from dataclasses import dataclass

import numpy as np

from streamreid.core.arrays import Floats

LOOK_ALIKE = 0.75  # pooled descriptors break even at this share of the expected cosine squared


@dataclass(frozen=True, slots=True)
class Calibration:
    """The cosines of centred descriptors: one person's in two cameras, and strangers'."""

    same_mean: float = 0.55
    different_mean: float = 0.0
    deviation: float = 0.15  # of strangers' cosines

    def log_ratio(self, cosines: Floats, expected: Floats | float) -> Floats:
        """log p(cosine | one person) - log p(cosine | two people).

        `expected` is the cosine that each pair should have if it is one person. Measured ratios are
        straight lines in the cosine, as for two normal distributions, but they
        cross zero later for pooled descriptors, in which look-alikes are more alike too. Where
        everyone looks the same, the ratio goes to zero.
        """
        floor = max(self.different_mean, 0.0)
        lead = np.clip(expected - floor, 0, max(self.same_mean - floor, 0))
        middle = np.maximum((expected + floor) / 2, LOOK_ALIKE * expected * expected)
        return np.asarray(lead / self.deviation**2 * (cosines - middle))

    def cosine_at(self, log_ratio: float) -> float:
        """The cosine above which good descriptors give more evidence than this."""
        at_zero, at_one = self.log_ratio(np.array([0.0, 1.0]), self.same_mean).tolist()
        return float((log_ratio - at_zero) / max(at_one - at_zero, 1e-6))
