"""The GPU path against Ultralytics' own `track` with re-identification, on the same card.

    python benchmarks/gpu.py [--device cuda] [--seconds S] [--shared DIR]

Both sides analyse five frames a second, in half precision. `--device torch` tries it on a CPU.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import streamreid  # isort: skip  # noqa: F401  (it sets Ultralytics' opt-outs)

import numpy as np
import peer
import yaml
from ultralytics import YOLO
from ultralytics.utils import ROOT

from streamreid.tracking.mot_files import read_rows
from trainer.evaluation.tracks import score_run

STRIDES = {"terrace": 5, "mall": 6}


def ultralytics_fps(
    given: argparse.Namespace, videos: list[Path], frames: int, folder: Path
) -> float:
    settings = yaml.safe_load((ROOT / "cfg/trackers/botsort.yaml").read_text())
    tracker = folder / "tracker.yaml"
    tracker.write_text(yaml.safe_dump(settings | {"with_reid": True, "gmc_method": "none"}))
    stride = STRIDES[videos[0].parent.name]
    on_gpu, seconds = given.device == "cuda", 0.0
    options = {"device": 0 if on_gpu else "cpu", "half": on_gpu, "vid_stride": stride}
    for video in videos:
        model = YOLO(given.shared / "weights/yolo26n.pt")
        results = model.track(
            str(video), True, tracker=str(tracker), classes=[0], verbose=False, **options
        )
        next(results)  # start-up counts on neither side
        started = time.perf_counter()
        for _ in zip(range(frames // stride - 1), results, strict=False):
            pass
        seconds += time.perf_counter() - started
    return len(videos) * frames / seconds


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--device", choices=("cuda", "torch"), default="cuda")
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    print(
        "| Footage | Frames/s | Ultralytics | Ratio | People; on the CPU | IDF1 against the CPU |"
    )
    print("|---" * 6 + "|")
    for scene in STRIDES:
        videos, cut = peer.videos_of(given.shared, scene), ("--duration", given.seconds)
        with tempfile.TemporaryDirectory() as name:
            folder, rates = Path(name), []
            on_cpu = peer.run(given.shared, videos, folder / "cpu", "--device", "openvino", *cut)
            for repeat in range(given.repeats):
                out = folder / str(repeat)
                own = peer.run(given.shared, videos, out, "--device", given.device, *cut)
                frames = min(camera["frames"] for camera in own["cameras"].values())
                rates.append((own["fps"], ultralytics_fps(given, videos, frames, folder)))
            (truth := folder / "truth").mkdir()
            for path in (folder / "cpu").glob("*.txt"):
                rows = read_rows(path)[:, :6]
                np.savetxt(truth / path.name, np.c_[rows, np.ones(len(rows))], "%g", ",")
            agreement = score_run(out, truth)["IDF1"]
        fps, other = map(statistics.median, zip(*rates, strict=True))
        rates_text = f"{fps:.0f} | {other:.0f} | {fps / other:.1f}"
        print(f"| {scene} | {rates_text} | {own['people']}; {on_cpu['people']} | {agreement:.1f} |")


if __name__ == "__main__":
    main()
