"""The speed targets, in one table. Run it on an idle machine; it takes about 20 minutes.

    python benchmarks/speed.py PEER_PYTHON [PART ...] [--repeats N] [--shared DIR]

PEER_PYTHON is the interpreter of the peer's own environment; ../shared/README.md describes it.
The live parts need mediamtx, and the linker's needs Redis.
"""

import argparse
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

import streamreid  # isort: skip  # noqa: F401  (it limits BLAS threads, so it comes before NumPy)

import gallery
import live
import peer
from peer import median
from scenes import MODELS

Rows = Iterator[tuple[str, str]]


def tuned(given: argparse.Namespace, folder: Path) -> Rows:
    for scene, options in peer.TUNED_FOR.items():
        runs = {model: [] for model in MODELS}
        for _ in range(given.repeats):
            own = {m: peer.ours(given.shared, scene, "--model", MODELS[m]) for m in MODELS}
            other = peer.theirs(given.shared, scene, given.peer_python, *options)
            for model, run in own.items():
                ratios = {
                    "ratio": run["fps"] / other["fps"],
                    "share": run["fps"] / own["shipped"]["fps"],
                }
                runs[model].append(run | ratios | {"peer": other["fps"]})
        for model, own in runs.items():
            ratios = sorted(run["ratio"] for run in own)
            yield (
                f"{scene}, {model}: frames a second, against the tuned peer",
                f"{median(own, 'fps'):.0f} against {median(own, 'peer'):.0f}: "
                f"{median(own, 'ratio'):.2f}x ({ratios[0]:.2f} to {ratios[-1]:.2f}); "
                f"{median(own, 'share'):.0%} of the shipped model's",
            )
            yield f"{scene}, {model}: IDF1", f"{own[0]['IDF1']:.1f} against {other['IDF1']:.1f}"


def untuned(given: argparse.Namespace, folder: Path) -> Rows:
    own, other = (
        peer.ours(given.shared, "mall"),
        peer.theirs(given.shared, "mall", given.peer_python),
    )
    yield (
        "mall: against the peer out of the box, one run",
        f"{own['fps']:.0f} against {other['fps']:.1f}: {own['fps'] / other['fps']:.0f}x; "
        f"its IDF1 is {other['IDF1']:.1f}",
    )


def empty(given: argparse.Namespace, folder: Path) -> Rows:
    video = live.write_empty_scene(given.shared, folder / "empty.mp4")
    ratios = [
        peer.run(given.shared, [video], folder / str(n))["cpu_seconds"] / peer.decoding_s(video)
        for n in range(given.repeats)
    ]
    yield "nobody in view, over decoding alone: a file", f"{statistics.median(ratios):.2f}x"
    for count in (1, 16):
        ratio = live.empty_cameras(given.shared, video, count)
        yield f"nobody in view, over decoding alone: {count} live", f"{ratio:.2f}x"


def cameras(given: argparse.Namespace, folder: Path) -> Rows:
    for count in (16, 24, 48):
        seen = live.busy_cameras(given.shared, count)
        yield (
            f"{count} live cameras with people",
            "{slowest_hz:.1f} to {fastest_hz:.1f} analysed and {read_fps:.1f} read a second, "
            "delay {delay_p95_ms:.0f} ms (p95), {cores:.2f} cores, {memory_mb:.0f} MB".format(
                **seen
            ),
        )


def linker(given: argparse.Namespace, folder: Path) -> Rows:
    runs = [gallery.linker(Path(tempfile.mkdtemp(dir=folder)), given) for _ in range(given.repeats)]
    for key in runs[0]:
        yield f"linker, 20,000 people: {key}", f"{median(runs, key):.0f}"


def startup(given: argparse.Namespace, folder: Path) -> Rows:
    for name, seconds in gallery.startup(folder, given).items():
        yield f"launch to exit: {name}", f"{seconds:.2f} s"


def int8(given: argparse.Namespace, folder: Path) -> Rows:
    for scene in ("terrace", "mall", "street"):
        pair = [
            peer.ours(given.shared, scene, "--device", d) for d in ("openvino-int8", "openvino")
        ]
        yield f"{scene}: IDF1 in INT8 and in float", " and ".join(f"{r['IDF1']:.1f}" for r in pair)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parts = {
        part.__name__: part for part in (tuned, untuned, empty, cameras, linker, startup, int8)
    }
    parser.add_argument("peer_python", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    parser.add_argument("--repeats", type=int, default=5)
    parser.set_defaults(tracklets=None)
    given = parser.parse_args()
    print("| Measure | Result |\n|---|---|")
    for name in given.parts or parts:
        with tempfile.TemporaryDirectory() as folder:
            for measure, result in parts[name](given, Path(folder)):
                print(f"| {measure} | {result} |", flush=True)


if __name__ == "__main__":
    main()
