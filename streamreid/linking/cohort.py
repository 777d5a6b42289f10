"""How common an outfit is. A match on a white shirt and dark trousers says less than most."""

import numpy as np

from streamreid.core.arrays import Floats

MIN_PEOPLE, MAX_PEOPLE = 60, 1200
# The very nearest may be the same person under other ids, so the next few are taken.
NEAREST, FARTHEST = 3, 10


class Cohort:
    """A sample of the site's people, as (N, D) centred unit vectors."""

    def __init__(self, people: Floats) -> None:
        self._people = people
        self._usual = 0.0
        if len(people) >= MIN_PEOPLE:
            self._usual = float(
                self.commonness(self._people[:: len(self._people) // 200 + 1]).mean()
            )

    def commonness(self, vectors: Floats) -> Floats:
        """How much closer than usual each vector's look-alikes are, in cosine."""
        if len(self._people) < MIN_PEOPLE:
            return np.zeros(len(vectors))
        cosines = np.partition(vectors @ self._people.T, -FARTHEST, axis=1)[:, -FARTHEST:]
        nearest = np.sort(cosines, axis=1)[:, :-NEAREST]
        return np.maximum(nearest.mean(axis=1) - self._usual, 0)
