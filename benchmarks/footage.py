"""Accuracy on the footage in ../shared, and on harder versions of terrace.

python benchmarks/footage.py [--shared DIR] [--model M] [--all]
"""

import argparse
import itertools
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import streamreid  # isort: skip  (it limits BLAS threads, so it comes before NumPy)

import numpy as np

from streamreid.tracking.mot_files import read_rows
from streamreid.video.recording import Recording
from streamreid.video.writer import VideoWriter
from trainer.evaluation.tracks import score_run

BLUE_AND_DARK = 0.6 * np.array([0.75, 0.9, 1.25])
WHOLE, FIRST_HALF, SECOND_HALF = (0, 3000), (0, 1500), (1500, 3000)

Cameras = dict[str, dict[str, str]]


def derive(
    video: Path, folder: Path, frames: tuple[int, int], gain: np.ndarray | float = 1.0
) -> dict[str, str]:
    """Write part of a video with its colours scaled, and its truth beside it."""
    folder.mkdir(exist_ok=True)
    recording = Recording(video.stem, video)
    with VideoWriter(
        folder / video.name, recording.first_picture.shape[:2], recording.fps
    ) as writer:
        for index, frame in enumerate(itertools.islice(recording.frames(), *frames)):
            writer.write(
                np.clip(frame.picture_rgb * gain, 0, 255).astype(np.uint8), index / recording.fps
            )
    truth = read_rows(video.with_suffix(".txt"))
    truth = truth[(truth[:, 0] > frames[0]) & (truth[:, 0] <= frames[1])]
    truth[:, 0] -= frames[0]
    np.savetxt(folder / f"{video.stem}.txt", truth, "%g", ",")
    return {"source": str(folder / video.name)}


def scenes(footage: Path, scratch: Path) -> Iterator[tuple[str, Cameras, Path]]:
    """Each scene's name, cameras and folder of truth."""
    for name in ("terrace", "mall", "street"):
        yield (
            name,
            {v.stem: {"source": str(v)} for v in sorted((footage / name).glob("*.mp4"))},
            footage / name,
        )
    c0, c1 = (footage / "terrace" / f"c{n}.mp4" for n in (0, 1))
    tinted, apart = scratch / "tinted", scratch / "apart"
    cameras = {"c0": {"source": str(c0)}, "c1": derive(c1, tinted, WHOLE, BLUE_AND_DARK)}
    (tinted / "c0.txt").write_bytes(c0.with_suffix(".txt").read_bytes())
    yield "terrace, c1 blue and dark", cameras, tinted
    cameras = {
        "c0": derive(c0, apart, FIRST_HALF),
        "c1": derive(c1, apart, SECOND_HALF) | {"start": "5m"},
    }
    yield "terrace, halves 5 minutes apart", cameras, apart


def measure(cameras: Cameras, truth: Path, **settings: object) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as name:
        out = Path(name)
        streamreid.run(streamreid.load_config(cameras=cameras, data_dir=out, **settings), out)
        final, live = score_run(out, truth), score_run(out / "live", truth)
    figures = {key: final[key] for key in ("IDF1", "HOTA", "ids", "people")} | {
        "live IDF1": live["IDF1"]
    }
    return {key: round(value, 1) for key, value in figures.items()}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    parser.add_argument("--model", type=Path)
    parser.add_argument(
        "--all", action="store_true", help="terrace with every descriptor and pooling"
    )
    arguments = parser.parse_args()
    models = {
        "detector": str(arguments.shared / "weights" / "yolo26n.pt"),
        "model": arguments.model,
    }
    choices = [
        {"descriptor": d, "pooling": p}
        for d in ("fused", "embedding", "attributes")
        for p in ("avg", "max")
    ]
    with tempfile.TemporaryDirectory() as scratch:
        every_scene = scenes(arguments.shared / "data" / "footage", Path(scratch))
        for name, cameras, truth in itertools.islice(every_scene, 1 if arguments.all else None):
            for choice in choices if arguments.all else [{}]:
                print(
                    json.dumps(
                        {"scene": name, **choice, **measure(cameras, truth, **models, **choice)}
                    ),
                    flush=True,
                )


if __name__ == "__main__":
    main()
