"""Frames a second and IDF1, side by side with the tuned peer. Run it on an idle machine.

    python benchmarks/peer.py PEER_PYTHON [--shared DIR] [--repeats N]

PEER_PYTHON is the interpreter of the peer's own environment; ../shared/README.md describes it.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from streamreid.environment import cache_dir
from trainer.evaluation.tracks import score_run

PEER_OPTIONS = {"terrace": ["--imgsz", "384"], "mall": []}


def last_json_line(*command: object) -> dict:
    output = subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True)
    return json.loads(output.stdout.splitlines()[-1])


def ours(videos: list[Path], shared: Path, out: Path) -> float:
    options = "--detector", shared / "weights/yolo26n.pt", "--out", out, "--data-dir", out, "--json"
    summary = last_json_line(sys.executable, "-m", "streamreid", "run", *videos, *options)
    return sum(camera["frames"] for camera in summary["cameras"].values()) / summary["seconds"]


def theirs(videos: list[Path], shared: Path, out: Path, python: Path, extra: list[str]) -> float:
    models = (
        "--detector",
        shared / "weights/yolo26n.pt",
        "--reid",
        shared / "weights/peers/osnet_x0_25_msmt17.pt",
    )
    tuned = "--runtime", "openvino-int8", "--stride", 5, "--cache", cache_dir() / "peer", *extra
    return last_json_line(
        python, shared / "tools/peer_pipeline.py", *videos, "--out", out, *models, *tuned
    )["fps"]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("peer_python", type=Path)
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    print(
        "| Footage | streamreid, frames/s | Peer, frames/s | Ratio | IDF1 | Peer's IDF1 |\n"
        + "|---" * 6
        + "|"
    )
    for name, extra in PEER_OPTIONS.items():
        truth = arguments.shared / "data" / "footage" / name
        videos, rates = sorted(truth.glob("*.mp4")), []
        with tempfile.TemporaryDirectory() as scratch:
            for repeat in range(arguments.repeats):
                outs = [Path(scratch, f"{side}{repeat}") for side in ("ours", "theirs")]
                rates.append(
                    (
                        ours(videos, arguments.shared, outs[0]),
                        theirs(videos, arguments.shared, outs[1], arguments.peer_python, extra),
                    )
                )
            idf1 = [score_run(out, truth)["IDF1"] for out in outs]
        own, peer = map(statistics.median, zip(*rates, strict=True))
        print(
            f"| {name} | {own:.0f} | {peer:.0f} | {own / peer:.1f} "
            f"| {idf1[0]:.1f} | {idf1[1]:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
