"""Live cameras over RTSP. The server and its publishers share the machine's cores."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import streamreid  # isort: skip

import numpy as np
import psutil

from streamreid.video.recording import Recording
from streamreid.video.writer import VideoWriter

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.servers import MediaServer, start_cli, wait_for

SETTLE_S, MEASURE_S = 15, 25  # these files have a key frame only every 10 s
DECODE_ONLY = """
import av, sys, threading
def read(url):
    with av.open(url, container_options={"rtsp_transport": "tcp"}) as container:
        container.streams.video[0].codec_context.thread_count = 1
        for frame in container.decode(video=0): pass
for url in sys.argv[1:]: threading.Thread(target=read, args=(url,)).start()
"""


def write_empty_scene(shared: Path, path: Path, seconds: int = 120) -> Path:
    """terrace's own first two seconds, in which nobody has come yet, to and fro."""
    recording = Recording("c0", shared / "data/footage/terrace/c0.mp4")
    pictures = [frame.picture_rgb for frame in recording.frames(duration_s=2)]
    pictures += pictures[-2:0:-1]
    with VideoWriter(path, pictures[0].shape[:2], 25) as writer:
        for number in range(25 * seconds):
            writer.write(pictures[number % len(pictures)], number / 25)
    return path


@contextmanager
def worker(shared: Path, media: MediaServer, names: list[str]) -> Iterator[tuple]:
    """A `run` of these cameras, once it is ready for them, and a reader of its gallery."""
    with tempfile.TemporaryDirectory() as folder:
        yolo = str((shared / "weights/yolo26n.pt").resolve())
        cameras = {name: media.url(name) for name in names}
        settings = {"cameras": cameras, "detector": yolo, "data_dir": folder}
        (path := Path(folder, "site.yaml")).write_text(json.dumps(settings))
        process = start_cli("run", "--config", path)
        try:
            with streamreid.Lookup(streamreid.load_config(path)) as lookup:
                wait_for(lambda: len(lookup.cameras()) == len(names), 300)
                yield psutil.Process(process.pid), lookup
        finally:
            process.terminate()
            process.communicate()


def family(process: psutil.Process) -> list[psutil.Process]:
    return [process, *process.children(recursive=True)]


def cpu_s(process: psutil.Process) -> float:
    return sum(sum(member.cpu_times()[:2]) for member in family(process))


def busy_cameras(shared: Path, count: int) -> dict:
    """Each shows another stretch of terrace, with five to eight people in view."""
    names = [f"c{number}" for number in range(count)]
    with (
        tempfile.TemporaryDirectory() as folder,
        MediaServer(Path(folder)) as media,
        worker(shared, media, names) as (process, lookup),
    ):
        for number, name in enumerate(names):
            video = shared / f"data/footage/terrace/c{number % 2}.mp4"
            media.publish(name, video, 30 + 40 * (number // 2 * 2) / count)
            time.sleep(0.013)
        time.sleep(SETTLE_S)
        samples, began, spent = [], time.monotonic(), cpu_s(process)
        while time.monotonic() < began + MEASURE_S:
            samples.append(lookup.cameras())
            time.sleep(1)
        cores = (cpu_s(process) - spent) / (time.monotonic() - began)
        memory = sum(member.memory_info().rss for member in family(process))
    # Statuses are up to a second old, so time is taken from each camera's own count of frames.
    ends = list(zip(samples[0], samples[-1], strict=True))
    rates = [25 * (b.analysed - a.analysed) / (b.frames - a.frames) for a, b in ends]
    delays = [status.delay_s or MEASURE_S for statuses in samples for status in statuses]
    return {
        "slowest_hz": min(rates),
        "fastest_hz": max(rates),
        "read_fps": statistics.mean(b.frames - a.frames for a, b in ends) / (len(samples) - 1),
        "delay_p95_ms": 1000 * float(np.percentile(delays, 95)),
        "cores": cores,
        "memory_mb": memory / 1e6,
    }


def empty_cameras(shared: Path, video: Path, count: int) -> float:
    """Our processor time over that of a program that only decodes the same streams meanwhile."""
    names = [f"c{number}" for number in range(count)]
    with (
        tempfile.TemporaryDirectory() as folder,
        MediaServer(Path(folder)) as media,
        worker(shared, media, names) as (process, _),
    ):
        for name in names:
            media.publish(name, video)
            time.sleep(0.013)
        time.sleep(1)
        urls = [media.url(name, escaped=True) for name in names]
        plain = subprocess.Popen([sys.executable, "-c", DECODE_ONLY, *urls])
        try:
            both = process, psutil.Process(plain.pid)
            time.sleep(SETTLE_S)
            before = np.array(list(map(cpu_s, both)))
            time.sleep(MEASURE_S)
            own, decoding = list(map(cpu_s, both)) - before
        finally:
            plain.kill()
    return float(own / decoding)
