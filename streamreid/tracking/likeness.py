"""What a track looks like, and how much a likeness is worth in this camera."""

import numpy as np

from streamreid.core.arrays import Floats, unit
from streamreid.core.observations import CropFeatures

PRIOR_PAIRS, REMEMBERED_PAIRS = 20, 3000
MIN_DEVIATION = 0.08


class Contrast:
    """Learns one camera's cosines: a track against itself, and against those beside it."""

    def __init__(self) -> None:
        # Rows: one person, two people. Columns: count, sum, sum of squares.
        prior = np.array([[1, 0.75, 0.75**2 + 0.12**2], [1, 0.3, 0.3**2 + 0.15**2]])
        self._moments = PRIOR_PAIRS * prior
        self._fit()

    def learn(self, same: Floats, different: Floats) -> None:
        for moments, cosines in zip(self._moments, (same, different), strict=True):
            moments += len(cosines), cosines.sum(), cosines @ cosines
            moments *= min(1.0, REMEMBERED_PAIRS / moments[0])
        self._fit()

    def log_ratio(self, cosines: Floats) -> Floats:
        """Evidence for one person. Where all look alike, as in uniform, it goes to zero."""
        return self._slope * (cosines - self._middle)

    def _fit(self) -> None:
        means, squares = (self._moments[:, 1:] / self._moments[:, :1]).T
        variance = max(float((squares - means**2).mean()), MIN_DEVIATION**2)
        self._slope = max(float(means[0] - means[1]), 0.0) / variance
        self._middle = float(means.mean())


class Template:
    """A running descriptor of one track, which keeps doubtful looks aside."""

    def __init__(self, memory: float) -> None:
        self._memory = memory
        self._sum: Floats | float = 0.0
        self.vector: Floats | None = None
        self.weight = 0.0
        self.doubt = 0.0  # evidence, in nats, that the latest looks show someone else
        self.doubtful: list[CropFeatures] = []

    def add(self, look: CropFeatures, log_ratio: float) -> None:
        self.doubt = max(0.0, self.doubt - log_ratio)
        self.doubtful.append(look)
        if self.doubt == 0:
            self._absorb()

    def restart(self) -> None:
        """The doubtful looks are the person from now on."""
        self._sum, self.weight, self.doubt = 0.0, 0.0, 0.0
        self._absorb()

    def _absorb(self) -> None:
        for look in self.doubtful:
            kept = self._memory**look.quality
            self._sum = kept * self._sum + look.quality * look.descriptor
            self.weight = kept * self.weight + look.quality
        self.vector, self.doubtful = unit(np.asarray(self._sum)), []
