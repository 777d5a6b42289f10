"""Describing stored crops with another model, so that people and watches carry over to it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from streamreid.appearance.encoder import Encoder
from streamreid.core.errors import InputError
from streamreid.gallery.entries import Embedded
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.records import EmbeddingSpace, Spare, Tracklet, decode, harvest_key, pack
from streamreid.gallery.site import SITE_WIDE
from streamreid.gallery.watch_records import View
from streamreid.video.pictures import read_picture

AT_ONCE = 32
MAX_CROPS = 6
MAX_RECENT = 3000


def lacking(gallery: Gallery, space: str) -> list[Tracklet]:
    """The tracklets that have no descriptor in a space."""
    if gallery.sites.keys() <= {space}:
        return []
    return [t for t in list(gallery.tracklets.values()) if not t.seen_in(space)]


class Reembedder:
    """Makes log entries for whatever the gallery lacks in the encoder's space."""

    def __init__(self, gallery: Gallery, encoder: Encoder, space: EmbeddingSpace) -> None:
        self._gallery = gallery
        self._encoder = encoder
        self._space = space

    def watches(self) -> Iterator[Embedded]:
        """An entry for each watch with pictures."""
        for watch in list(self._gallery.watches.values()):
            if watch.views and self._space.id not in watch.views:
                jpegs = list(filter(None, self._gallery.store.blobs(watch.picture_keys)))
                if descriptor := self._describe(jpegs):
                    view = View(SITE_WIDE, descriptor, float(len(jpegs)))
                    yield Embedded(self._space, watches={watch.name: view})

    def tracklets(self, window_s: float | None = None) -> Iterator[Embedded]:
        """The newest first; with a window, only those that new ones may be linked to."""
        due = sorted(lacking(self._gallery, self._space.id), key=lambda t: -t.end)
        if window_s is not None and due:
            newest = max(t.end for t in list(self._gallery.tracklets.values()))
            due = [t for t in due[:MAX_RECENT] if t.end >= newest - window_s]
        described = False
        for first in range(0, len(due), AT_ONCE):
            if spares := dict(self._spares(due[first : first + AT_ONCE])):
                described = True
                yield Embedded(self._space, spares)
        if described:
            yield Embedded(self._space, last=True)

    def _spares(self, tracklets: list[Tracklet]) -> Iterator[tuple[str, Spare]]:
        keys = [harvest_key(t.key) if t.harvested_bytes else t.key for t in tracklets]
        for tracklet, blob in zip(tracklets, self._gallery.store.blobs(keys), strict=True):
            if blob:
                jpegs: list[bytes] = (
                    decode(blob, list[bytes]) if tracklet.harvested_bytes else [blob]
                )
                jpegs = jpegs[:: (len(jpegs) - 1) // MAX_CROPS + 1]
                if descriptor := self._describe(jpegs):
                    yield tracklet.key, Spare(descriptor, min(tracklet.weight, len(jpegs)))

    def _describe(self, jpegs: Sequence[bytes]) -> bytes | None:
        crops = []
        for jpeg in jpegs:
            with suppress(InputError):  # one damaged picture must not hold up all the others
                crops.append(read_picture(jpeg))
        return pack(self._encoder.pooled(crops)) if crops else None
