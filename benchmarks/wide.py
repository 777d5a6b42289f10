"""Each feature on a usual input and on one ten times the size, through each interface.

    python benchmarks/wide.py MARKET_DIR [PART ...] [--shared DIR]

Commands are timed from launch to exit, with their peak memory. Pages need Chromium.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import streamreid  # isort: skip  (it limits BLAS threads, so it comes before NumPy)

import crowds
import gallery as galleries
import numpy as np
from playwright.sync_api import sync_playwright

from streamreid.core.samples import calibration_crops, sample_picture
from streamreid.gallery.records import encode, harvest_key
from streamreid.output.report import write_report
from streamreid.tracking.mot_files import read_rows
from streamreid.video.pictures import to_jpeg

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.web.site import served, signed_in, token

Timings = Iterator[tuple[str, str]]
PEOPLE, CROPS, CROWD_FRAMES = 2500, 300, 525
PAGES = ("People", "Search", "Watches", "Alerts", "System", "Live")
READS = "people people/7 people?format=csv watches alerts site cameras harvest models audit"
LAUNCHER = """
import os, subprocess, sys, time
started = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(f"{time.perf_counter() - started:.1f} s, {usage.ru_maxrss / 1000:.0f} MB")
sys.exit(bool(status))
"""


def command(*arguments: object) -> str:
    """A small process launches it, as a child's peak memory starts from its parent's."""
    line = [sys.executable, "-c", LAUNCHER, sys.executable, "-m", "streamreid", *arguments]
    result = subprocess.run(list(map(str, line)), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def call(work: Callable[[], object], repeats: int = 3) -> str:
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return f"{1000 * statistics.median(seconds):,.0f} ms"


def tracks(given: argparse.Namespace, folder: Path, scale: int) -> Timings:
    source = given.shared / "data/detections/MOT17-04"
    (folder / "truth").mkdir()
    for path, copy in (
        (source / "det.txt", "det.txt"),
        (*(source / "truth").iterdir(), "truth/c.txt"),
    ):
        rows = read_rows(path)
        steps = np.r_[CROWD_FRAMES, 1000, np.zeros(rows.shape[1] - 2)]
        np.savetxt(folder / copy, np.vstack([rows + n * steps for n in range(scale)]), "%g", ",")
    files = folder / "det.txt", folder / "out/c.txt"
    yield "`track`, 525 crowded frames", command("track", files[0], "--fps", 30, "--out", files[1])
    yield "the same, from Python", call(lambda: streamreid.track_file(*files, 30), 1)
    yield "`eval --truth` of those", command("eval", folder / "out", "--truth", folder / "truth")


def pictures(given: argparse.Namespace, folder: Path, scale: int) -> Timings:
    for part, count in (("bounding_box_test", CROPS), ("query", CROPS // 10)):
        (folder / part).mkdir()
        for path in sorted((given.market / part).glob("0*.jpg"), reverse=True)[: scale * count]:
            (folder / part / path.name).symlink_to(path.resolve())
    crops = folder / "bounding_box_test"
    yield "`embed`, 300 crops", command("embed", crops, "--out", folder / "crops.npz")
    yield "the same, from Python", call(lambda: streamreid.embed(crops), 1)
    yield "`eval --rerank` of those, 30 queries", command("eval", folder, "--rerank")
    epoch = {"steps": scale * CROPS // 32, "warmup_steps": 1}
    epoch["sets"] = [{"name": "crops", "layout": "market", "folders": [crops.name]}]
    recipe = {"data": str(folder), "out": str(folder / "run"), "pretrained": False, "stage1": epoch}
    recipe["architecture"] = {"backbone": "resnet18", "last_stage": 3}
    (folder / "recipe.yaml").write_text(json.dumps(recipe))
    yield "`train`, one pass over those", command("train", folder / "recipe.yaml")


def gallery(given: argparse.Namespace, folder: Path, scale: int) -> Timings:
    config = streamreid.Config(data_dir=folder, detector=str(given.shared / "weights/yolo26n.pt"))
    here = "--data-dir", folder
    stored, _ = galleries.filled(config, scale * PEOPLE * crowds.VISITS)
    crop = to_jpeg(next(iter(calibration_crops(1, (128, 64)))))
    (folder / "crop.jpg").write_bytes(crop)
    for key in list(stored.tracklets)[: scale * 400]:
        stored.unsaved.blobs |= {key: crop, harvest_key(key): encode([crop] * 6)}
        stored.amend(key, harvested_bytes=6 * len(crop))
    stored.store.lease("filler", 60)
    stored.commit("filler", [])
    stored.store.release("filler")
    yield "`people --json`, 10,000 tracklets", command("people", "--json", *here)
    yield "`people`", command("people", *here)
    yield "`search`", command("search", folder / "crop.jpg", *here)
    yield "`watch add`", command("watch", "add", "x", folder / "crop.jpg", *here)
    yield "`forget`", command("forget", 500, *here)
    yield "`gallery export`", command("gallery", "export", folder / "backup", *here)
    yield "`harvest --export`, 400 tracklets", command("harvest", "--export", folder / "h", *here)
    shown, cameras = range(1, 100 * scale), [f"c{n}" for n in range(crowds.CAMERAS)]
    shown = [person for person in shown if person != 500]
    yield "the report, 100 people", call(lambda: write_report(folder / "r", stored, shown, cameras))
    with streamreid.Lookup(config) as lookup:
        yield "`Lookup.search`", call(lambda: lookup.search([crop]))
        yield "`Lookup.people`", call(lookup.people)
    yield from over_http(config, crop, next(iter(stored.tracklets)))


def over_http(config: streamreid.Config, crop: bytes, key: str) -> Timings:
    people, photo = iter(range(20, 200)), {"picture": to_jpeg(sample_picture("bus.jpg"))}
    with served(config) as client:

        def timed(method: str, route: str, **options: object) -> tuple[str, str]:
            def ask() -> None:
                client.request(method, route.format(next(people)), **options).raise_for_status()

            return f"`{method} {route.partition('?key')[0].format('ID')}`", call(ask)

        for route in (*READS.split(), f"thumbnail?key={key}"):
            yield timed("GET", f"/api/{route}")
        for route in ("/metrics", "/health/ready"):
            yield timed("GET", route)
        yield timed("POST", "/api/search", files={"picture": crop})
        yield timed("POST", "/api/photo", files=photo)
        yield timed("POST", "/api/people/{}/confirm")
        yield timed("POST", "/api/people/{}/hold", json={"held": True})
        yield timed("DELETE", "/api/people/{}")
        names = iter("abc")
        watch = {"attributes": "red top"}
        yield (
            "`POST /api/watches`",
            call(
                lambda: client.post(
                    "/api/watches", data=watch | {"name": next(names)}
                ).raise_for_status()
            ),
        )
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            with signed_in(browser, client.base_url, token(config)) as page:
                for name in PAGES:

                    def show(name: str = name) -> None:
                        page.get_by_role("navigation").get_by_role("link", name=name).click()
                        page.get_by_role("heading", name=name, exact=True).wait_for()

                    yield f"the {name} page", call(show, 1)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parts = {part.__name__: part for part in (tracks, pictures, gallery)}
    parser.add_argument("market", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    given = parser.parse_args()
    print("| Feature, and its usual input | Usual | Ten times that |\n|---|---|---|")
    for name in given.parts or parts:
        columns = []
        for scale in (1, 10):
            with tempfile.TemporaryDirectory() as folder:
                columns.append(list(parts[name](given, Path(folder), scale)))
        for (feature, small), (_, large) in zip(*columns, strict=True):
            print(f"| {feature} | {small} | {large} |", flush=True)


if __name__ == "__main__":
    main()
