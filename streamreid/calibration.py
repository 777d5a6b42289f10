"""From a cosine to evidence that two descriptors show one person."""

from dataclasses import dataclass

import numpy as np

from streamreid.arrays import Floats

MAX_CORRELATION = 0.9  # however many views agree, someone else may be dressed alike


@dataclass(frozen=True, slots=True)
class Calibration:
    """The cosines of centred descriptors: one person's in two cameras, and strangers'."""

    same_mean: float = 0.55
    different_mean: float = 0.0
    deviation: float = 0.15  # of strangers' cosines

    def log_ratio(self, cosines: Floats, expected: Floats | float) -> Floats:
        """log p(cosine | one person) - log p(cosine | two people).

        `expected` is the cosine that each pair should have if it is one person. The two vectors
        are taken to be normal, and correlated that much, in as many dimensions as would spread
        strangers' cosines as they are. Where everyone looks alike, this goes to zero.
        """
        floor = max(self.different_mean, 0.0)
        rho = np.clip((expected - floor) / (1 - floor), 0, MAX_CORRELATION)
        cosines, rest = (cosines - floor) / (1 - floor), 1 - rho * rho
        dimensions = ((1 - floor) / self.deviation) ** 2
        return np.asarray(dimensions * (rho * (cosines - rho) / rest - np.log(rest) / 2))
