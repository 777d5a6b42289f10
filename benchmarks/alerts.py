"""Watches made from one camera, and the alerts that they raise in another.

    python benchmarks/alerts.py [--model default shipped] [--perturbation NAME...] [--only terrace]
    python benchmarks/alerts.py --live

A camera's updates are replayed through the real linker in an empty gallery, at the moments when a
live worker would send them. Every alert that was ever raised counts, even if it was retracted. Then
the camera is replayed without each person's tracklets, to see whether their watches still fire.
Perception is cached, as for accuracy.py. With --live, terrace's c1 is streamed over RTSP in real
time instead (this needs mediamtx).
"""

import argparse
import functools
import math
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from linked import without_identities
from scenes import (
    CAMPUS,
    CAVIAR,
    CORRIDORS,
    MALL,
    MODELS,
    OFFICE,
    PERTURBATIONS,
    SHARED,
    STREET,
    TERRACE,
    Clip,
    Perturbation,
    cache_name,
    cached,
    model_named,
    perceive,
)

import streamreid  # isort: skip

import numpy as np
from msgspec.structs import replace
from truth import Truth

from streamreid.api.operator import THRESHOLD
from streamreid.gallery.entries import AddWatch, Begin, Command, Update
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.records import Tracklet, decode, encode, pack
from streamreid.gallery.site import SITE_WIDE
from streamreid.gallery.watch_records import View, Watch
from streamreid.linking.linker import Linker
from streamreid.store import open_store
from streamreid.tracking.tracklets import TrackletBuilder
from streamreid.worker.worker import LINK_EVERY_S

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.servers import MediaServer, WebhookServer
from tests.worker.live import running, stored

PLACES = {"terrace": TERRACE, "corridors": CORRIDORS}
ELSEWHERE = (MALL, STREET, OFFICE, CAVIAR, CAMPUS)
ONE_CROP_WATCHES = 5  # of each person, evenly spread in time
MANY_CROPS = 8
FORWARDS = {p.name: p for p in PERTURBATIONS if not p.reversed}

Sends = list[tuple[float, list[Tracklet]]]  # each at the time of the frame that caused it


@dataclass(frozen=True)
class Trial:
    """One watch."""

    source: Clip
    person: int
    crops: int
    choice: int  # which of the person's one-crop watches
    descriptor_f16: bytes


@dataclass(frozen=True)
class Outcome:
    trial: Trial
    target: Clip
    delay_s: float  # from the first clear view to the first right alert; infinite if none came
    alerts: int
    right: int
    fires_withheld: bool


@functools.cache
def truth_of(clip: Clip) -> Truth:
    truth = Truth(clip.path)
    truth.rows = truth.rows[truth.rows[:, 6] != 0]
    return truth


def spread(crops: list, count: int) -> list:
    return [crops[len(crops) * (2 * n + 1) // (2 * count)] for n in range(count)]


def trials_of(clip: Clip, model: str) -> list[Trial]:
    encoder, space = model_named(model)

    def make() -> list[tuple]:
        rows = []
        for person, crops in truth_of(clip).clear_crops().items():
            choices = [[crop] for crop in spread(crops, ONE_CROP_WATCHES)]
            for choice, own in enumerate([*choices, spread(crops, MANY_CROPS)]):
                rows.append((person, len(own), choice, pack(encoder.pooled(own, "avg"))))
        return rows

    return [Trial(clip, *row) for row in cached(f"watches/{space.id}/{clip.camera}", make)]


def sends_of(clip: Clip, perturbation: Perturbation, model: str) -> Sends:
    name = cache_name(clip, perturbation)

    def make() -> bytes:
        builder = TrackletBuilder(clip.camera, "run", model_named(model)[1].id, "avg")
        sends = []
        linked_at = -math.inf
        for result in cached(f"perceived/{name}", lambda: perceive(clip, perturbation)).results:
            frame = result.frame
            size_hw = frame.picture_rgb.shape[:2]
            builder.add(result.step if model == "default" else without_identities(result.step))
            due = frame.time - linked_at >= LINK_EVERY_S - 1e-3
            linked_at = frame.time if due else linked_at
            sends.append((frame.time, builder.flush(size_hw, new_only=not due)))
        builder.close()
        sends.append((frame.time, builder.flush(size_hw)))
        return encode([(float(at), [u.tracklet for u in updates]) for at, updates in sends])

    return decode(cached(f"sent/{name}-{model}", make), Sends)


def replay(sends: Sends, trials: list[Trial], model: str) -> dict[Trial, list[tuple]]:
    """The time and the tracklet of each alert that each watch raised."""
    space = model_named(model)[1]
    raised = defaultdict(dict)
    with tempfile.TemporaryDirectory() as folder, closing(open_store(Path(folder))) as store:
        gallery = Gallery(store)
        linker = Linker(gallery)
        entries = [Begin(space)]
        for number, trial in enumerate(trials):
            views = {space.id: (View(SITE_WIDE, trial.descriptor_f16, trial.crops),)}
            action = AddWatch(Watch(str(number), THRESHOLD, views), ())
            entries.append(Command(str(number), "benchmark", "watch", "", 0.0, action))
        for at, tracklets in sends:
            if entries := entries + list(map(Update, tracklets)):
                store.append(list(map(encode, entries)))
                linker.step(at, sweep=False)
            entries = []
            for alert in gallery.alerts.values():
                raised[int(alert.watch)].setdefault(
                    alert.id, (at, gallery.tracklets[alert.tracklet])
                )
    return {trial: list(raised[number].values()) for number, trial in enumerate(trials)}


def outcomes(target: Clip, trials: list[Trial], perturbation: Perturbation, model: str) -> list:
    """Of the watches whose people the target camera shows clearly."""
    truth = truth_of(target)
    sends = sends_of(target, perturbation, model)

    def owner(tracklet: Tracklet) -> int | None:
        return truth.owner(_unmirrored(tracklet) if perturbation.mirrored else tracklet, 0)

    owners = {key: owner(t) for key, t in {t.key: t for _, ts in sends for t in ts}.items()}
    raised = replay(sends, trials, model)
    found = []
    for person in sorted({trial.person for trial in trials}):
        if (first_s := truth.first_clear_s(person, perturbation.offset_s)) is None:
            continue
        own = [trial for trial in trials if trial.person == person]
        others = [(at, [t for t in ts if owners[t.key] != person]) for at, ts in sends]
        withheld = replay(others, own, model)
        for trial in own:
            right = [at for at, tracklet in raised[trial] if owner(tracklet) == person]
            delay_s = min(right, default=math.inf) - first_s
            counts = len(raised[trial]), len(right)
            found.append(Outcome(trial, target, delay_s, *counts, bool(withheld[trial])))
    return found


def _unmirrored(tracklet: Tracklet) -> Tracklet:
    path = tracklet.path.copy()
    path[:, [1, 3]] = tracklet.aspect - path[:, [3, 1]]
    return replace(tracklet, path_f32=pack(path, "<f4"))


def print_row(label: str, found: list[Outcome]) -> None:
    delays = np.array([outcome.delay_s for outcome in found])
    finite = delays[np.isfinite(delays)]
    print(
        f"{label:44} found {len(finite)} of {len(found)};"
        f" fire withheld {sum(o.fires_withheld for o in found)};"
        f" right alerts {sum(o.right for o in found)} of {sum(o.alerts for o in found)};"
        f" delay of those found: median {np.median(finite):.1f} s, worst {finite.max():.1f} s;"
        f" within 1 s {np.sum(delays <= 1.001)}, within 4 s {np.sum(delays <= 4.001)}",
        flush=True,
    )


def measure(place: str, perturbation: Perturbation, model: str) -> None:
    clips = PLACES[place]
    trials = [trial for clip in clips for trial in trials_of(clip, model)]
    found = [o for target in clips for o in outcomes(target, trials, perturbation, model)]
    single = [o for o in found if o.trial.crops == 1]
    if place == "terrace":
        middle = [o for o in single if o.trial.choice == ONE_CROP_WATCHES // 2]
        headline = [o for o in middle if (o.trial.source, o.target) == TERRACE]
        print_row("terrace, c0's middle crop in c1", headline)
        print(f"{'':44} delays", sorted(round(float(o.delay_s), 1) for o in headline))
    print_row(
        f"{place}, one crop, another camera", [o for o in single if o.trial.source != o.target]
    )
    print_row(
        f"{place}, one crop, the same camera", [o for o in single if o.trial.source == o.target]
    )
    print_row(
        f"{place}, {MANY_CROPS} crops, another camera",
        [o for o in found if o.trial.crops > 1 and o.trial.source != o.target],
    )
    strangers = [*ELSEWHERE, *(c for others in PLACES.values() for c in others if c not in clips)]
    fired = [
        bool(alerts)
        for clip in strangers
        for alerts in replay(sends_of(clip, perturbation, model), trials, model).values()
    ]
    print(f"{place + ', on other places':44} {sum(fired)} of {len(fired)} watch-videos fire")


def live(model: str, folder: Path) -> dict:
    """Terrace's c1 over RTSP in real time, with each first alert timed at a webhook."""
    truth = truth_of(TERRACE[1])
    settings = {"detector": str(SHARED / "weights" / "yolo26n.pt"), "model": MODELS[model]}
    with MediaServer(folder) as media, WebhookServer() as webhook:
        options = {"cameras": {"c1": media.url("c1")}, "alerts": {"webhooks": [webhook.settings]}}
        config = streamreid.Config(data_dir=folder, **options, **settings)
        with streamreid.Operator(config) as operator:
            for person, crops in truth_of(TERRACE[0]).clear_crops().items():
                operator.add_watch(str(person), spread(crops, 1))
        with running(config):
            media.publish("c1", truth.recording.path)
            time.sleep(truth.recording.length_s)
    began = media.began["c1"]
    gallery = stored(config)
    arrivals = {
        e["id"]: at for e, at in reversed([*zip(webhook.events, webhook.arrivals, strict=True)])
    }
    start = began + time.time() - time.monotonic()
    alerts = [
        (int(a.watch), truth.owner(gallery.tracklets[a.tracklet], start, a.time) == int(a.watch), a)
        for a in sorted(gallery.alerts.values(), key=lambda alert: alert.time)
        if a.watch
    ]
    firsts = {person: alert for person, right, alert in reversed(alerts) if right}
    delays = [arrivals[a.id] - began - truth.first_clear_s(p, 0) for p, a in firsts.items()]
    return {
        "people found": len(firsts),
        "alerts": len(alerts),
        "right": sum(right for _, right, _ in alerts),
        "seconds from the first clear view": np.sort(delays).round(2).tolist(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--model", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--perturbation", nargs="+", choices=FORWARDS, default=["plain"])
    parser.add_argument("--only", nargs="+", choices=PLACES, default=list(PLACES))
    parser.add_argument("--live", action="store_true")
    given = parser.parse_args()
    for model in given.model:
        if given.live:
            with tempfile.TemporaryDirectory() as folder:
                print(model, live(model, Path(folder)))
            continue
        for name in given.perturbation:
            print(f"The {model} model, {name}")
            for place in given.only:
                measure(place, FORWARDS[name], model)


if __name__ == "__main__":
    main()
