"""Recordings through streamreid and through the peer, turn about."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import streamreid  # isort: skip  # noqa: F401  (the peer inherits its opt-outs)

import av

from streamreid.core.environment import cache_dir
from trainer.evaluation.tracks import score_run

TUNED = ("--runtime", "openvino-int8", "--stride", 5, "--cache", cache_dir() / "peer")
TUNED_FOR = {"terrace": (*TUNED, "--imgsz", 384), "mall": TUNED}


def last_json_line(*command: object) -> dict:
    output = subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True)
    return json.loads(output.stdout.splitlines()[-1])


def videos_of(shared: Path, scene: str) -> list[Path]:
    return sorted((shared / "data/footage" / scene).glob("*.mp4"))


def run(shared: Path, videos: list[Path], out: Path, *options: object) -> dict:
    """The command's summary, with its frames a second."""
    places = "--detector", shared / "weights/yolo26n.pt", "--out", out, "--data-dir", out
    command = sys.executable, "-m", "streamreid", "run", *videos, *places, *options, "--json"
    summary = last_json_line(*command)
    frames = sum(camera["frames"] for camera in summary["cameras"].values())
    return summary | {"fps": frames / summary["seconds"]}


def ours(shared: Path, scene: str, *options: object) -> dict:
    with tempfile.TemporaryDirectory() as name:
        videos = videos_of(shared, scene)
        return run(shared, videos, Path(name), *options) | score_run(Path(name), videos[0].parent)


def theirs(shared: Path, scene: str, python: Path, *options: object) -> dict:
    models = {"--detector": "yolo26n.pt", "--reid": "peers/osnet_x0_25_msmt17.pt"}
    options += tuple(x for flag, file in models.items() for x in (flag, shared / "weights" / file))
    with tempfile.TemporaryDirectory() as name:
        videos, script = videos_of(shared, scene), shared / "tools/peer_pipeline.py"
        summary = last_json_line(python, script, *videos, "--out", name, *options)
        return summary | score_run(Path(name), videos[0].parent)


def decoding_s(video: Path) -> float:
    """Processor time to decode every frame, and nothing else."""
    started = time.process_time()
    with av.open(str(video)) as container:
        container.streams.video[0].codec_context.thread_count = 1
        for _ in container.decode(video=0):
            pass
    return time.process_time() - started


def median(runs: list[dict], key: str) -> float:
    return statistics.median(run[key] for run in runs)
