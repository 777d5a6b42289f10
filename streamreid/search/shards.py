"""One camera's tracklets, as the arrays that a search scans."""

import numpy as np

from streamreid.core.arrays import Floats, Ints
from streamreid.core.vocabulary import PETA_ATTRIBUTES
from streamreid.gallery.records import Tracklet
from streamreid.gallery.site import descriptors_of
from streamreid.search.table import Table

NO_ATTRIBUTES = bytes(2 * len(PETA_ATTRIBUTES))


class Shard:
    """Times and attributes, which every space shares."""

    def __init__(self) -> None:
        self.table: Table[str] = Table()

    def put(self, keys: list[str], tracklets: list[Tracklet], places: Ints) -> None:
        known = [len(t.attributes_f16) == len(NO_ATTRIBUTES) for t in tracklets]
        packed = [
            t.attributes_f16 if k else NO_ATTRIBUTES for t, k in zip(tracklets, known, strict=True)
        ]
        self.table.put(
            keys,
            places=places,
            starts=np.array([t.start for t in tracklets]),
            ends=np.array([t.end for t in tracklets]),
            votes=np.sqrt([t.weight for t in tracklets], dtype=np.float32) * known,
            logits=np.frombuffer(b"".join(packed), "<f2").reshape(len(tracklets), -1),
        )


class DescriptorShard:
    """Descriptors stay as stored, as the camera's centre keeps moving.

    Only their lengths after centring are kept, and are worked out again when it has.
    """

    def __init__(self) -> None:
        self.table: Table[str] = Table()
        self._centre: Floats | None = None

    def put(self, keys: list[str], tracklets: list[Tracklet], places: Ints) -> None:
        vectors = descriptors_of(tracklets)
        squares = np.einsum("nd,nd->n", vectors, vectors)
        self.table.put(
            keys,
            places=places,
            weights=np.array([t.weight for t in tracklets], np.float32),
            vectors=vectors,
            squares=squares,
            scales=self._scales(vectors, squares),
        )

    def centre_on(self, centre: Floats | None) -> None:
        if not np.array_equal(centre, self._centre):  # type: ignore[arg-type]
            self._centre = centre
            self.table["scales"][:] = self._scales(self.table["vectors"], self.table["squares"])

    def cosines(self, vector: Floats) -> Floats:
        products = self.table["vectors"] @ vector
        products -= 0 if self._centre is None else self._centre @ vector
        return np.asarray(products * self.table["scales"])

    def _scales(self, vectors: Floats, squares: Floats) -> Floats:
        if self._centre is not None:
            squares = squares - 2 * (vectors @ self._centre) + self._centre @ self._centre
        return np.asarray(1 / np.sqrt(np.maximum(squares, 1e-12)))
