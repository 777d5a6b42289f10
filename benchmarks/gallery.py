"""The gallery at scale, on made-up people.

    python benchmarks/gallery.py PART [--tracklets N] [--cameras N]

search   the running server, over HTTP, while updates arrive; checked against a plain scan
startup  the command line, from launch to exit
linker   updates a second on Redis, with 20,000 people in the window
watches  the processor time that 1,000 watches add to a run on terrace
month    memory and store size over 30 simulated days, with 7 days' retention
"""

import argparse
import itertools
import json
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import streamreid  # isort: skip  (it limits BLAS threads, so it comes before NumPy)

import crowds
import httpx
import numpy as np
import psutil
from msgspec.structs import replace

from streamreid.alerts.evaluator import WatchEvaluator
from streamreid.core.samples import calibration_crops
from streamreid.gallery.entries import Begin, Update
from streamreid.gallery.records import encode
from streamreid.gallery.settings import LinkSettings
from streamreid.linking.linker import Linker
from streamreid.models.selection import Models
from streamreid.search.query import Query, capped_weights, likelihoods
from streamreid.video.pictures import to_jpeg

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.servers import RedisServer, cli, free_port, start_cli, wait_for
from tests.web.site import token
from tests.worker.live import stored

DAY_S, SEARCHES = 86400, 60


def filled(config: streamreid.Config, tracklets: int, seconds: float = 25 * DAY_S):
    gallery = stored(config)
    space = Models(config, gallery).open()[1]
    crowds.fill(gallery, space, tracklets // crowds.VISITS, seconds)
    return gallery, space


def plain_scan(gallery, space, person: int) -> list[int]:
    site, everything = gallery.sites[space.id], list(gallery.tracklets.values())
    query = Query.of(gallery.tracklets_of(person), site, LinkSettings())
    parts = (everything[n : n + 50_000] for n in range(0, len(everything), 50_000))
    cosines = np.concatenate([site.vectors(part) @ query.vector for part in parts])
    weights, people = np.array([t.weight for t in everything]), [t.person for t in everything]
    ratios = np.bincount(people, likelihoods(site, cosines, weights, query.trust, LinkSettings()))
    return np.argsort(
        -ratios / np.maximum(np.bincount(people, capped_weights(weights, LinkSettings())), 1)
    )[:10].tolist()


def search(folder: Path, given: argparse.Namespace) -> dict:
    config, port = streamreid.Config(data_dir=folder), free_port()
    gallery, space = filled(config, given.tracklets or 1_000_000)
    pictures = itertools.cycle(map(to_jpeg, calibration_crops(8, (160, 64))))
    touched = iter(list(gallery.tracklets)[::7])
    kinds = {
        "picture": {},
        "picture, one camera, last day": {"camera": "c3", "since": "1d"},
        "picture, attributes": {"attributes": "red top, backpack"},
        "person": {"person": 77},
        "attributes": {"attributes": "red top, backpack"},
    }
    server, figures = start_cli("serve", "--port", port, "--data-dir", folder), {}
    try:
        assert any("console is at" in line for line in server.stderr)
        headers = {"Authorization": f"Bearer {token(config)}"}
        client = httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=300)
        for name, fields in kinds.items():
            times = []
            for _ in range(SEARCHES + 1):
                for key in itertools.islice(touched, 10):
                    gallery.amend(key, sequence=2)
                wait_for(lambda: gallery.store.lease("worker", 30))
                gallery.commit("worker", [])
                files = {"picture": next(pictures)} if "picture" in name else None
                started = time.perf_counter()
                client.post("/api/search", data=fields, files=files).raise_for_status()
                times.append(1000 * (time.perf_counter() - started))
            figures[f"{name}: median and p95, ms"] = (
                np.percentile(times[1:], (50, 95)).round().tolist()
            )
        started = time.perf_counter()
        client.get("/api/people").raise_for_status()
        figures["people page, ms"] = round(1000 * (time.perf_counter() - started))
        found = {p: client.post("/api/search", data={"person": p}).json() for p in (5, 77, 900)}
        figures["server's memory, MB"] = psutil.Process(server.pid).memory_info().rss // 10**6
    finally:
        server.kill()
    figures["same as a plain scan"] = all(
        [match["person"] for match in reply["matches"]] == plain_scan(gallery, space, person)
        for person, reply in found.items()
    )
    return figures


def startup(folder: Path, given: argparse.Namespace) -> dict:
    filled(streamreid.Config(data_dir=folder), given.tracklets or 100_000)
    (folder / "crop.jpg").write_bytes(to_jpeg(next(iter(calibration_crops(1, (160, 64))))))
    video, yolo = given.shared / "data/footage/terrace/c0.mp4", given.shared / "weights/yolo26n.pt"
    commands = {
        "--help": ["--help"],
        "search": ["search", folder / "crop.jpg", "--data-dir", folder],
        "one frame": [
            "run",
            video,
            "--duration",
            0.01,
            "--detector",
            yolo,
            "--data-dir",
            folder / "x",
        ],
    }

    def seconds(arguments: list) -> float:
        started = time.perf_counter()
        cli(*arguments).check_returncode()
        return round(time.perf_counter() - started, 2)

    return {name: statistics.median(seconds(c) for _ in range(3)) for name, c in commands.items()}


def linker(folder: Path, given: argparse.Namespace) -> dict:
    """No two updates in a batch are of one tracklet, so that none can be passed over."""
    figures, people = {}, 1500
    for name, each in (("six updates a tracklet", 6), ("one update a tracklet", 1)):
        (home := folder / str(each)).mkdir()
        with RedisServer(home) as redis:
            gallery, space = filled(streamreid.Config(redis=redis.url), 80_000, 10 * 3600)
            link, now = Linker(gallery), time.time()
            seen = sorted(crowds.tracklets(space.id, people, now, 900, 1), key=lambda t: t.start)
            batches = [
                [
                    encode(Update(_so_far(t, number, each), bytes(2500 * (number == 1))))
                    for t in seen[first : first + 500]
                ]
                for first in range(0, len(seen), 500)
                for number in range(1, each + 1)
            ]
            gallery.store.append(batches[0][:1])
            link.step(now)  # builds its tables
            started = time.perf_counter()
            for batch in batches:
                gallery.store.append(batch)
                link.step(now)
            figures[f"{name}: updates a second"] = round(
                each * len(seen) / (time.perf_counter() - started)
            )
            figures[f"{name}: new ids for {people} people"] = len(gallery.members) - 20_000
    return figures


def _so_far(tracklet, number: int, of: int):
    share = number / of
    end = tracklet.start + share * (tracklet.end - tracklet.start)
    state = {"sequence": number, "closed": number == of, "weight": share * tracklet.weight}
    return replace(tracklet, person=None, end=end, **state)


def watches(folder: Path, given: argparse.Namespace) -> dict:
    cameras = {n: given.shared / f"data/footage/terrace/{n}.mp4" for n in ("c0", "c1")}
    yolo = str(given.shared / "weights/yolo26n.pt")
    config, spent = streamreid.Config(cameras=cameras, detector=yolo, data_dir=folder), []
    with streamreid.Operator(config) as operator:
        for number, crop in enumerate(calibration_crops(1000, (160, 64))):
            operator.add_watch(str(number), [crop])

    def timed(evaluator: WatchEvaluator, keys: set[str], check=WatchEvaluator.check) -> None:
        started = time.thread_time()
        check(evaluator, keys)
        spent.append(time.thread_time() - started)

    with patch.object(WatchEvaluator, "check", timed):
        total = streamreid.run(config).cpu_seconds
    return {"added processor time, %": round(100 * sum(spent) / (total - sum(spent)), 1)}


def month(folder: Path, given: argparse.Namespace) -> dict:
    config, figures = streamreid.Config(data_dir=folder, retention="7d"), {}
    gallery = stored(config)
    space, link, start = Models(config, gallery).open()[1], Linker(gallery), time.time()
    with closing(gallery.store) as store:
        store.append([encode(Begin(space, policy=config.policy(None)))])
        for day in range(1, 31):
            seen = crowds.tracklets(space.id, 500, start + day * DAY_S, DAY_S, seed=day)
            while some := list(itertools.islice(seen, 100)):
                store.append([encode(Update(replace(t, person=None), bytes(2500))) for t in some])
                link.step(some[-1].end)
            if day % 5 == 0:
                size = sum(path.stat().st_size for path in folder.glob("gallery.*"))
                sizes = [psutil.Process().memory_info().rss // 10**6, size // 10**6]
                figures[f"day {day}: tracklets, memory MB, store MB"] = [
                    len(gallery.tracklets),
                    *sizes,
                ]
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parts = {part.__name__: part for part in (search, startup, linker, watches, month)}
    parser.add_argument("part", choices=parts)
    parser.add_argument("--tracklets", type=int)
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    parser.add_argument("--cameras", type=int, default=crowds.CAMERAS)
    given = parser.parse_args()
    crowds.CAMERAS = given.cameras
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps(parts[given.part](Path(folder), given), indent=1))


if __name__ == "__main__":
    main()
