"""From a cosine to evidence that two descriptors show one person."""

from dataclasses import dataclass

import numpy as np

from streamreid.arrays import Floats


@dataclass(frozen=True, slots=True)
class Calibration:
    """Cosines of one person's pairs and of strangers' pairs, as two normal distributions."""

    same_mean: float = 0.55
    different_mean: float = 0.0
    deviation: float = 0.15

    def log_ratio(self, cosines: Floats, same_mean: Floats | None = None) -> Floats:
        """log p(cosine | one person) - log p(cosine | two people).

        Where strangers look alike, as in uniform, the means meet and this goes to zero.
        `same_mean` gives each pair its own expectation, for descriptors of unequal quality.
        """
        same = self.same_mean if same_mean is None else same_mean
        gap, middle = np.maximum(same - self.different_mean, 0), (same + self.different_mean) / 2
        return np.asarray(gap / self.deviation**2 * (cosines - middle))
