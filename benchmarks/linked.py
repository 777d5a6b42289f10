"""A cached scene through the real linker, and what came of it."""

import dataclasses
import functools
import itertools
import math
import tempfile
from bisect import bisect
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from scenes import OFFICE, Clip, Perturbation, Scene, cache_name, cached, model_named, perceive

import numpy as np  # isort: skip
from msgspec.structs import replace
from scipy.optimize import linear_sum_assignment

from streamreid.core.arrays import area
from streamreid.gallery.entries import Begin, Update
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.records import Tracklet, decode, encode, tracklet_key
from streamreid.gallery.settings import LinkSettings
from streamreid.linking.linker import Linker
from streamreid.output.recorder import Recorder
from streamreid.store import open_store
from streamreid.tracking.mot_files import corners
from streamreid.tracking.tracklets import TrackletBuilder
from streamreid.tracking.trails import BOX, FRAME, Trails
from streamreid.worker.publisher import Publisher

MATCH_IOU = 0.5
OWNER_IOU = 0.4
OFFICE_TURNS_S = (21, 48, 72, 90, 122, 139.4)  # when each person has left; model-labelled

Owner = tuple[str, int | None]  # a place, and a true person in it
Owners = dict[Owner, float]  # each one's share of a tracklet
FALSE_DETECTION = ("market", 0)


@dataclass(frozen=True)
class Reported:
    """What a worker makes of a clip."""

    seconds: dict[int, list]  # the arguments of `Recorder.add` in each second
    updates: dict[int, list[Update]]  # sent at the end of each second
    owners: dict[int, Owners]  # by track
    truth: np.ndarray


@dataclass(frozen=True)
class Linked:
    tracklets: list[Tracklet]
    owners: dict[str, Owners]  # by tracklet's key
    figures: dict[str, float]


def can_be_judged(one: Owner, other: Owner) -> bool:
    """Whether the truth says if these are one person."""
    if one == other == FALSE_DETECTION:
        return False
    return one[0] != other[0] or None not in (one[1], other[1])


@functools.cache
def report(clip: Clip, perturbation: Perturbation, model: str) -> Reported:
    name = cache_name(clip, perturbation)

    def make() -> Reported:
        perceived = cached(f"perceived/{name}", lambda: perceive(clip, perturbation))
        builder = TrackletBuilder(clip.camera, "run", model_named(model)[1].id, "avg")
        trails = Trails()
        seconds = defaultdict(list)
        updates = {}
        for second, results in itertools.groupby(
            perceived.results, lambda r: math.ceil(r.frame.time - 1e-3) - 1
        ):
            for result in results:
                frame, size_hw = result.frame, result.frame.picture_rgb.shape[:2]
                builder.add(result.step if model == "default" else without_identities(result.step))
                trails.add(result.step, frame.number, frame.time)
                bare = _with(result.step, lambda look: None)
                seconds[second].append((bare, frame.number, frame.time, size_hw))
            updates[second] = builder.flush(size_hw)
        builder.close()
        updates[second + 1] = builder.flush(size_hw)
        owners = {
            track: _owners(trail, perceived.truth, clip.place)
            for track, trail in trails.by_track().items()
        }
        return Reported(dict(seconds), encode(updates), owners, perceived.truth)

    reported = cached(f"reported/{name}-{model}", make)
    # Cached as MessagePack, which unlike a pickle still fits once a record gains a field.
    return dataclasses.replace(reported, updates=decode(reported.updates, dict[int, list[Update]]))


def owners_of(scene: Scene, perturbation: Perturbation, model: str) -> dict[str, Owners]:
    return {
        tracklet_key(clip.camera, "run", track): owners
        for clip in scene.clips
        for track, owners in report(clip, perturbation, model).owners.items()
    } | (_office_owners(perturbation, model) if OFFICE in scene.clips else {})


def _office_owners(perturbation: Perturbation, model: str) -> dict[str, Owners]:
    """Its people come one at a time."""
    owners = {}
    for updates in report(OFFICE, perturbation, model).updates.values():
        for tracklet in (update.tracklet for update in updates):
            middle_s = (tracklet.start + tracklet.end) / 2
            middle_s = OFFICE_TURNS_S[-1] - middle_s if perturbation.reversed else middle_s
            owners[tracklet.key] = {(OFFICE.place, bisect(OFFICE_TURNS_S, middle_s)): 1.0}
    return owners


def link(scene: Scene, perturbation: Perturbation, model: str, settings: LinkSettings) -> Linked:
    reports = [report(clip, perturbation, model) for clip in scene.clips]
    starts = [round(number * scene.apart_s) for number in range(len(reports))]
    recorders = [Recorder(clip.camera) for clip in scene.clips]
    seconds = {start + s for start, each in zip(starts, reports, strict=True) for s in each.updates}
    with tempfile.TemporaryDirectory() as name:
        gallery = Gallery(open_store(Path(name)))
        publisher = Publisher(Linker(gallery, settings), Begin(model_named(model)[1]))

        def person_of(recorder: Recorder, track: int) -> int | None:
            tracklet = gallery.tracklets.get(tracklet_key(recorder.camera, "run", track))
            return tracklet and tracklet.person

        for second in sorted(seconds):
            updates = []
            for start, each, recorder in zip(starts, reports, recorders, strict=True):
                for arguments in each.seconds.get(second - start, ()):
                    recorder.add(*arguments)
                for t in (update.tracklet for update in each.updates.get(second - start, ())):
                    updates.append(Update(replace(t, start=t.start + start, end=t.end + start)))
            publisher.send(updates)
            for start, recorder in zip(starts, recorders, strict=True):
                recorder.note_ids(second + 1 - start, functools.partial(person_of, recorder))
        publisher.finish()
        figures = {}
        if len(scene.places) == 1 and len(reports[0].truth):
            for recorder in recorders:
                recorder.save(Path(name), functools.partial(person_of, recorder))
            for measure, folder in (("live", Path(name) / "live"), ("IDF1", Path(name))):
                found = [np.loadtxt(folder / f"{r.camera}.txt", delimiter=",") for r in recorders]
                truths = [each.truth for each in reports]
                figures[measure], figures["ids"] = idf1(truths, found, scene.partial)
        gallery.store.close()
    figures["people"] = len(gallery.members)
    if len(scene.places) > 1:
        cameras = [{t.camera for t in own.values()} for own in gallery.members.values()]
        figures["in two places"] = sum(len(own) > 1 for own in cameras)
    return Linked(list(gallery.tracklets.values()), owners_of(scene, perturbation, model), figures)


def idf1(truths: list[np.ndarray], results: list[np.ndarray], partial: bool) -> tuple[float, int]:
    """IDF1 and the number of ids, as ../shared/tools/score_tracks.py gives them, but quickly."""
    hits: Counter[tuple[float, float]] = Counter()
    boxes = 0
    ids = set()
    for truth, found in zip(truths, results, strict=True):
        rows, columns, overlaps = _overlapping(truth, found[:, 0], corners(found), MATCH_IOU)
        counted = truth[:, 6] != 0
        kept = np.full(len(found), not partial)
        if partial or not counted.all():
            matched = _matched(truth[rows, 0], rows, columns, overlaps)
            kept[columns[matched]] = counted[rows[matched]]
        both = counted[rows] & kept[columns]
        hits.update(zip(truth[rows[both], 1], found[columns[both], 1], strict=True))
        boxes += counted.sum() + kept.sum()
        ids.update(found[kept, 1].tolist())
    counts = _table(*np.transpose(list(hits)), list(hits.values()))[0]
    return 200 * counts[linear_sum_assignment(-counts)].sum() / boxes, len(ids)


def _overlapping(
    truth: np.ndarray, frames: np.ndarray, boxes_xyxy: np.ndarray, least: float
) -> tuple:
    """The rows of truth and of boxes that overlap in one frame, by frame, and their IoUs."""
    order = np.argsort(truth[:, 0], kind="stable")
    first, last = (np.searchsorted(truth[order, 0], frames, side) for side in ("left", "right"))
    counts = last - first
    columns = np.repeat(np.arange(len(frames)), counts)
    rows = order[np.arange(len(columns)) + (first - counts.cumsum() + counts)[columns]]
    one, other = corners(truth)[rows], boxes_xyxy[columns]
    sides = np.minimum(one[:, 2:], other[:, 2:]) - np.maximum(one[:, :2], other[:, :2])
    shared = sides.clip(0).prod(axis=1)
    overlaps = shared / (area(one) + area(other) - shared)
    return rows[overlaps >= least], columns[overlaps >= least], overlaps[overlaps >= least]


def _matched(
    frames: np.ndarray, rows: np.ndarray, columns: np.ndarray, overlaps: np.ndarray
) -> np.ndarray:
    """Which of these pairs the best assignment of each frame holds."""
    matched = (np.bincount(rows)[rows] == 1) & (np.bincount(columns)[columns] == 1)
    contested = np.flatnonzero(~matched)
    for own in np.split(contested, np.flatnonzero(np.diff(frames[contested])) + 1):
        if len(own):
            table, cells = _table(rows[own], columns[own], overlaps[own])
            chosen = np.zeros(table.shape, bool)
            chosen[linear_sum_assignment(-table)] = True
            matched[own] = chosen[cells]
    return matched


def _table(rows: np.ndarray, columns: np.ndarray, values: object) -> tuple[np.ndarray, tuple]:
    cells = tuple(np.unique(side, return_inverse=True)[1] for side in (rows, columns))
    table = np.zeros([side.max() + 1 for side in cells])
    table[cells] = values
    return table, cells


def _owners(trail: np.ndarray, truth: np.ndarray, place: str) -> Owners:
    """A tracklet that the truth does not cover belongs to None."""
    truth = truth[truth[:, 6] != 0]
    rows, columns, overlaps = _overlapping(truth, trail[:, FRAME], trail[:, BOX], OWNER_IOU)
    order = np.argsort(overlaps)
    nearest = dict(zip(columns[order].tolist(), truth[rows[order], 1].tolist(), strict=True))
    if len(nearest) < math.ceil(len(trail) / 4):
        return {(place, None): 1.0}
    return {(place, int(who)): n / len(nearest) for who, n in Counter(nearest.values()).items()}


def _with(step: object, change: object) -> object:
    """A tracker's step with its looks changed."""
    seen = [dataclasses.replace(o, look=o.look and change(o.look)) for o in step.seen]
    return dataclasses.replace(step, seen=seen)


def without_identities(step: object) -> object:
    """The tracker does not use the identity model, so one run serves both models."""
    return _with(step, lambda look: dataclasses.replace(look, identity=None))
