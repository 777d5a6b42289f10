"""Reading log entries, and telling those that the linker could not work with."""

import math

import msgspec
import numpy as np

from streamreid.gallery.entries import Begin, Embedded, Entry, Reanalysis, Update
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.records import Tracklet

PATH_ROW_BYTES = 20


class EntryReader:
    """Decodes entries, and holds each space's descriptors to one size."""

    def __init__(self, gallery: Gallery) -> None:
        self._gallery = gallery
        self._decoder = msgspec.msgpack.Decoder(Entry)
        self._sizes: dict[str, int] = {}

    def read(self, data: bytes) -> Entry:
        """Raises `ValueError`, with the reason."""
        try:
            entry: Entry = self._decoder.decode(data)
        except msgspec.DecodeError as error:
            raise ValueError(str(error)) from None
        match entry:
            case Update():
                self._check_tracklet(entry.tracklet)
            case Begin() if not entry.runs.keys() <= entry.starts.keys():
                raise ValueError("a recording has no start")
            case Reanalysis():
                if not entry.analyses.keys() <= entry.starts.keys():
                    raise ValueError("a recording has no start")
                for update in entry.updates:
                    self._check_tracklet(update.tracklet)
            case Embedded():
                for spare in entry.tracklets.values():
                    self._check_descriptor(entry.space.id, spare.descriptor_f16)
                for view in entry.watches.values():
                    self._check_descriptor(entry.space.id, view.descriptor_f16)
        return entry

    def _check_tracklet(self, tracklet: Tracklet) -> None:
        if not math.isfinite(tracklet.start + tracklet.end + tracklet.weight):
            raise ValueError("a time or a weight is not a number")
        if len(tracklet.path_f32) % PATH_ROW_BYTES:
            raise ValueError("a path is cut short")
        site = self._gallery.sites.get(tracklet.space)
        if site and len(tracklet.attributes_f16) not in (0, 2 * len(site.space.attribute_names)):
            raise ValueError("the attributes are not those of its model")
        self._check_descriptor(tracklet.space, tracklet.descriptor_f16)

    def _check_descriptor(self, space: str, descriptor_f16: bytes) -> None:
        if not (descriptor_f16 and np.isfinite(np.frombuffer(descriptor_f16, "<f2")).all()):
            raise ValueError("a descriptor is not made of numbers")
        if space not in self._sizes:
            stored = (
                t.descriptor_f16 for t in self._gallery.tracklets.values() if t.space == space
            )
            self._sizes[space] = len(next(stored, descriptor_f16))
        if len(descriptor_f16) != self._sizes[space]:
            raise ValueError("a descriptor is not of its model's size")
