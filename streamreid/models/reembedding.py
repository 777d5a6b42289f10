"""Describing stored crops with another model, so that people and watches carry over to it."""

from collections.abc import Iterator, Sequence

from streamreid.appearance.descriptors import Pooling
from streamreid.appearance.encoder import Encoder
from streamreid.gallery.entries import Embedded
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.records import EmbeddingSpace, Spare, Tracklet, decode, harvest_key, pack
from streamreid.gallery.site import SITE_WIDE
from streamreid.gallery.watch_records import View
from streamreid.video.pictures import read_picture

AT_ONCE, MAX_CROPS = 32, 6
MAX_RECENT = 3000


class Reembedder:
    def __init__(
        self, gallery: Gallery, encoder: Encoder, space: EmbeddingSpace, pooling: Pooling
    ) -> None:
        self._gallery, self._encoder, self._space, self._pooling = gallery, encoder, space, pooling

    def watches(self) -> Iterator[Embedded]:
        for watch in list(self._gallery.watches.values()):
            if watch.views and self._space.id not in watch.views:
                jpegs = list(filter(None, self._gallery.store.blobs(watch.picture_keys)))
                if jpegs:
                    view = View(SITE_WIDE, self._describe(jpegs), float(len(jpegs)))
                    yield Embedded(self._space, watches={watch.name: view})

    def tracklets(self, window_s: float | None = None) -> Iterator[Embedded]:
        """The newest first; with a window, only those that new ones may be linked to."""
        gallery, space = self._gallery, self._space
        kin = {
            name for name, site in list(gallery.sites.items()) if site.space.family == space.family
        }
        if not kin - {space.id}:
            return
        everything = list(gallery.tracklets.values())
        lacking = [t for t in everything if t.space in kin and not t.seen_in(space.id)]
        lacking.sort(key=lambda t: -t.end)
        if window_s is not None and lacking:
            oldest = max(t.end for t in everything) - window_s
            lacking = [t for t in lacking[:MAX_RECENT] if t.end >= oldest]
        for first in range(0, len(lacking), AT_ONCE):
            if spares := dict(self._spares(lacking[first : first + AT_ONCE])):
                yield Embedded(space, spares)

    def _spares(self, tracklets: list[Tracklet]) -> Iterator[tuple[str, Spare]]:
        keys = [harvest_key(t.key) if t.harvested_bytes else t.key for t in tracklets]
        for tracklet, blob in zip(tracklets, self._gallery.store.blobs(keys), strict=True):
            if blob:
                jpegs: list[bytes] = (
                    decode(blob, list[bytes]) if tracklet.harvested_bytes else [blob]
                )
                jpegs = jpegs[:: (len(jpegs) - 1) // MAX_CROPS + 1]
                yield tracklet.key, Spare(self._describe(jpegs), min(tracklet.weight, len(jpegs)))

    def _describe(self, jpegs: Sequence[bytes]) -> bytes:
        return pack(self._encoder.pooled([read_picture(jpeg) for jpeg in jpegs], self._pooling))
