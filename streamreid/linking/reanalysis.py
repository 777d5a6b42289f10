"""Putting a new analysis of a recording in the place of the old, in one transaction.

A new tracklet takes its person, and whatever an operator said, from the old one in its boxes.
"""

from collections import defaultdict

from msgspec.structs import replace

from streamreid.gallery.entries import Reanalysis, Update
from streamreid.gallery.erasure import erase, remove_tracklets
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.records import Tracklet, pack
from streamreid.linking import intake
from streamreid.linking.predecessors import EarlierResults

FORGOTTEN_SHARE = 0.3  # a tracklet with so much of a forgotten person in it is erased too
TOGETHER_S = 0.5

Heirs = dict[str, list[Tracklet]]  # by old key, the closest first


def replace_results(gallery: Gallery, entry: Reanalysis, now: float) -> list[Tracklet]:
    """Returns the tracklets that were stored, which have yet to be linked."""
    for camera, analysis in entry.analyses.items():
        earlier = EarlierResults(gallery, camera, analysis, entry.starts[camera])
        gallery.write("analysis", earlier.recording, analysis)
        gallery.write("recording", earlier.recording, entry.starts[camera])
        updates = [update for update in entry.updates if update.tracklet.camera == camera]
        _replace(gallery, earlier, updates, now)
    return [u.tracklet for u in entry.updates if u.tracklet.key in gallery.tracklets]


def _replace(gallery: Gallery, earlier: EarlierResults, updates: list[Update], now: float) -> None:
    for key, trace in earlier.traces.items():
        gallery.write("trace", key, replace(trace, path_f32=pack(earlier.paths[key], "<f4")))
    for key, old in earlier.tracklets.items():
        path = pack(old.path * (earlier.stretch, 1, 1, 1, 1), "<f4")
        start = earlier.retimed(old.start)
        gallery.amend(key, start=start, end=earlier.retimed(old.end), path_f32=path)
        for alert in map(gallery.alerts.__getitem__, old.alerts):
            gallery.write("alert", alert.id, replace(alert, time=earlier.retimed(alert.time)))
    fresh = [u.tracklet for u in updates if u.tracklet.key not in earlier.tracklets]
    heirs, forgotten = _find_heirs(earlier, [t for t in fresh if t.key not in gallery.erased])
    for tracklet in forgotten:
        erase(gallery, tracklet, now)
    for update in updates:
        intake.update(gallery, update, now)
    heirs = {old: own for old, own in heirs.items() if own and own[0].key in gallery.tracklets}
    for key, own in heirs.items():
        _inherit(gallery, gallery.tracklets[key], own)
    _carry_corrections(gallery, heirs)
    sent = {update.tracklet.key for update in updates}
    # What an operator has held or confirmed stays, if the new analysis has nothing in its place.
    olds = [gallery.tracklets[key] for key in earlier.tracklets if key not in sent]
    remove_tracklets(gallery, [t for t in olds if t.key in heirs or not (t.held or t.must_link)])


def _find_heirs(earlier: EarlierResults, fresh: list[Tracklet]) -> tuple[Heirs, list[Tracklet]]:
    """Also returns the tracklets that show someone who was forgotten."""
    claims = []
    forgotten = []
    for tracklet in fresh:
        found = earlier.predecessors(tracklet)
        living = [p for p in found if p.key in earlier.tracklets]
        erased_s = sum(p.overlap_s for p in found if p.key in earlier.traces)
        if erased_s > FORGOTTEN_SHARE * sum(p.overlap_s for p in found):
            forgotten.append(tracklet)
        else:
            claims += [(p.overlap_s, p.key, tracklet) for p in living]
    heirs: Heirs = defaultdict(list)
    people: dict[str, int] = {}  # of each new tracklet: that of its closest predecessor
    for _, old, new in sorted(claims, key=lambda claim: -claim[0]):
        # Two that are on screen together cannot both be that person.
        alone = all(min(new.end, t.end) - max(new.start, t.start) < TOGETHER_S for t in heirs[old])
        person = earlier.tracklets[old].person
        if alone and person is not None and people.setdefault(new.key, person) == person:
            heirs[old].append(new)
    return heirs, forgotten


def _inherit(gallery: Gallery, old: Tracklet, heirs: list[Tracklet]) -> None:
    for heir in heirs:
        new = gallery.tracklets[heir.key]
        gallery.amend(
            new.key,
            person=old.person,
            probability=new.probability or old.probability,
            must_link=new.must_link or old.must_link,
            cannot_link=tuple(dict.fromkeys(new.cannot_link + old.cannot_link)),
            held=new.held or old.held,
            held_as=new.held_as or old.held_as,
        )
    first = gallery.tracklets[heirs[0].key]
    gallery.amend(first.key, founded=first.founded or old.founded, alerts=first.alerts + old.alerts)
    gallery.amend(old.key, alerts=())
    for alert in old.alerts:
        gallery.write("alert", alert, replace(gallery.alerts[alert], tracklet=first.key))


def _carry_corrections(gallery: Gallery, heirs: Heirs) -> None:
    for name, correction in list(gallery.corrections.items()):
        links = correction.links
        if inherited := {t.key: link for old, link in links.items() for t in heirs.get(old, ())}:
            kept = {key: link for key, link in links.items() if key not in heirs}
            gallery.write("correction", name, replace(correction, links=kept | inherited))
