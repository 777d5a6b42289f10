"""Storing what workers report."""

import logging

from msgspec.structs import replace

from streamreid.gallery.entries import Begin, Embedded, Update
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.records import (
    LINKERS_FIELDS,
    EmbeddingSpace,
    Spare,
    encode,
    harvest_key,
    recording_key,
)
from streamreid.gallery.site import Site

MAX_SPARES = 2  # the running model's, and the next one's
log = logging.getLogger(__name__)


def begin(gallery: Gallery, entry: Begin) -> None:
    """Store a worker's model, its policy, and the recordings that it starts on."""
    _announce(gallery, entry.space)
    if entry.space.choice and not gallery.choice:
        gallery.write("choice", "current", entry.space.choice)
    if entry.policy and entry.policy != gallery.policy:
        gallery.write("policy", "", entry.policy)
    for camera, run in entry.runs.items():
        gallery.write("recording", recording_key(camera, run), entry.starts[camera])
    for camera, analysis in entry.analyses.items():
        gallery.write("analysis", recording_key(camera, analysis.run), analysis)


def update(gallery: Gallery, entry: Update, now: float) -> bool:
    """Returns whether the tracklet is new, or has changed."""
    new = entry.tracklet
    key = new.key
    if key in gallery.erased:
        gallery.unsaved.blobs[key] = None  # so that the store is scrubbed of this entry too
        return False
    analysis = gallery.analyses.get(recording_key(new.camera, new.run))
    if analysis and analysis.run != new.run:  # a later analysis has taken its place
        return False
    if new.space not in gallery.sites:
        log.warning(
            "Dropped a tracklet from %s: its worker has not announced its model", new.camera
        )
        return False
    old = gallery.tracklets.get(key)
    changed = old is None or old.sequence < new.sequence
    if changed:
        kept = {name: getattr(old, name) for name in LINKERS_FIELDS} if old else {}
        if old and old.space != new.space:
            others = tuple(pair for pair in old.spares if pair[0] != new.space)
            kept["spares"] = (*others, (old.space, Spare(old.descriptor_f16, old.weight)))
        gallery.write("tracklet", key, replace(new, **kept | {"stored_at": now}))
    # An update that waited out an outage may bring the only picture.
    if entry.thumbnail_jpeg and (changed or not gallery.store.blobs([key])[0]):
        gallery.unsaved.blobs[key] = entry.thumbnail_jpeg
    if entry.harvest_jpegs:
        gallery.unsaved.blobs[harvest_key(key)] = crops = encode(entry.harvest_jpegs)
        gallery.amend(key, harvested_bytes=len(crops))
    return changed


def embedded(gallery: Gallery, entry: Embedded) -> None:
    """Keep another model's descriptors beside the stored ones."""
    space = entry.space.id
    _announce(gallery, entry.space)
    for key, spare in entry.tracklets.items():
        if (tracklet := gallery.tracklets.get(key)) and not tracklet.seen_in(space):
            gallery.amend(key, spares=(*tracklet.spares, (space, spare))[-MAX_SPARES:])
    for name, view in entry.watches.items():
        if (watch := gallery.watches.get(name)) and space not in watch.views:
            gallery.write("watch", name, replace(watch, views=watch.views | {space: (view,)}))


def _announce(gallery: Gallery, space: EmbeddingSpace) -> None:
    if space.id not in gallery.sites:
        gallery.write("site", space.id, Site(space))
