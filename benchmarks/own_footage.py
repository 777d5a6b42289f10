"""Harvest, adapt and promote on terrace's first half, then measure on its second.

    python benchmarks/own_footage.py [--shared DIR] [--minutes N]

Six of the second half's nine people are also in the first.
"""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import streamreid  # isort: skip  (it limits BLAS threads, so it comes before NumPy)

import numpy as np
from truth import Truth

from streamreid.gallery.gallery import Gallery
from streamreid.store import open_store
from streamreid.tracking.mot_files import read_rows
from streamreid.video.recording import Recording
from streamreid.video.writer import VideoWriter
from trainer.evaluation.ranking import score_ranking
from trainer.evaluation.tracks import score_run

CAMERAS = ("c0", "c1")
FIRST_HALF = (0, 1500)
SECOND_HALF = (1500, 3000)


def derive(video: Path, folder: Path, frames: tuple[int, int]) -> None:
    """Write part of a video, and its truth beside it."""
    folder.mkdir(exist_ok=True)
    recording = Recording(video.stem, video)
    size_hw = recording.first_picture.shape[:2]
    with VideoWriter(folder / video.name, size_hw, recording.fps) as writer:
        for index, frame in enumerate(itertools.islice(recording.frames(), *frames)):
            writer.write(frame.picture_rgb, index / recording.fps)
    truth = read_rows(video.with_suffix(".txt"))
    truth = truth[(truth[:, 0] > frames[0]) & (truth[:, 0] <= frames[1])]
    truth[:, 0] -= frames[0]
    np.savetxt(folder / f"{video.stem}.txt", truth, "%g", ",")


def measure(half: Path, model: Path, detector: str) -> dict[str, float]:
    """In a fresh gallery, so that only the model differs."""
    with tempfile.TemporaryDirectory() as name:
        out, cameras = Path(name), {camera: half / f"{camera}.mp4" for camera in CAMERAS}
        config = streamreid.Config(cameras=cameras, data_dir=out, model=model, detector=detector)
        streamreid.run(config, out)
        scores = score_run(out, half)
        (gallery := Gallery(open_store(out))).refresh()
    truths, start = {c: Truth(cameras[c]) for c in CAMERAS}, min(gallery.recordings.values())
    owners = {key: truths[t.camera].owner(t, start) for key, t in gallery.tracklets.items()}
    tracklets = [t for key, t in gallery.tracklets.items() if owners[key]]
    (site,) = gallery.sites.values()
    people, views = np.array([(owners[t.key], CAMERAS.index(t.camera)) for t in tracklets]).T
    cosines = (vectors := site.vectors(tracklets)) @ vectors.T
    cosines[np.equal.outer(views, views)] = -2  # each searches the other camera only
    mean_ap = score_ranking(cosines, people, views, people, views).mean_ap
    return {
        "tracklet mAP": round(mean_ap, 1),
        "IDF1": round(scores["IDF1"], 1),
        "ids": scores["ids"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    parser.add_argument("--minutes", default="10")
    parser.add_argument("--threads", default="2")
    given = parser.parse_args()
    detector = str(given.shared / "weights/yolo26n.pt")
    with tempfile.TemporaryDirectory() as name:
        first, second, data = (Path(name, part) for part in ("first", "second", "data"))
        for camera in CAMERAS:
            for folder, frames in ((first, FIRST_HALF), (second, SECOND_HALF)):
                derive(given.shared / f"data/footage/terrace/{camera}.mp4", folder, frames)
        config = streamreid.Config(data_dir=data)
        before = measure(
            second, streamreid.Shelf(streamreid.Lookup(config)).running_file(), detector
        )
        for command in (
            ["run", *first.glob("*.mp4"), "--harvest", "--detector", detector],
            ["adapt", "--minutes", given.minutes, "--threads", given.threads],
            ["model", "promote"],
        ):
            subprocess.run(
                [sys.executable, "-m", "streamreid", *command, "--data-dir", data], check=True
            )
        after = measure(
            second, streamreid.Shelf(streamreid.Lookup(config)).running_file(), detector
        )
    print(json.dumps({"before": before, "after": after}))


if __name__ == "__main__":
    main()
