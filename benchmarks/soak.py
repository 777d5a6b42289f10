"""Eight RTSP cameras on two workers, one Redis and a server, with a random fault every minute.

    python benchmarks/soak.py [--minutes N] [--shared DIR]

The first worker is never killed, so that its memory can be compared. Needs mediamtx and Redis.
"""

import argparse
import itertools
import json
import random
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import streamreid  # isort: skip

import av
import psutil

from streamreid.store.redis_store import LEASE, VERSION

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.servers import MediaServer, RedisServer, WebhookServer, free_port, wait_for
from tests.worker.live import stored

VIDEOS = ("terrace/c0", "terrace/c1", "campus/c0", "campus/c1", "campus/c2") * 2
WORKERS = {"first": range(6), "second": range(6, 8)}
AWAY_S = 25


def as_a_camera_sends(shared: Path, name: str, folder: Path) -> Path:
    """With a key frame every 2 s. A reader sees nothing until the first, and these have 10 s."""
    path = folder / f"{name.replace('/', '-')}.mp4"
    if not path.exists():
        with av.open(shared / f"data/footage/{name}.mp4") as source, av.open(path, "w") as sink:
            stream = sink.add_stream("libx264", 25, {"g": "50", "bf": "0", "preset": "veryfast"})
            stream.codec_context.width, stream.codec_context.height = 360, 288
            for frame in source.decode(video=0):
                frame.pict_type = av.video.frame.PictureType.NONE
                sink.mux(stream.encode(frame))
            sink.mux(stream.encode(None))
    return path


class Site:
    def __init__(self, folder: Path, shared: Path, media, redis, webhook) -> None:
        self.media, self.redis, self.folder, self.shared = media, redis, folder, shared
        self.videos = [as_a_camera_sends(shared, name, folder) for name in VIDEOS]
        self.common = {
            "redis": redis.url,
            "data_dir": str(folder),
            "detector": str(shared / "weights/yolo26n.pt"),
            "alerts": {"webhooks": [webhook.settings]},
            "server": {"port": free_port()},
        }
        self.config = streamreid.Config(**self.common)
        self.lookup = streamreid.Operator(self.config)
        self.processes = {name: self.start(name) for name in (*WORKERS, "server")}
        self.down, self.ends, self.returns_s = set(), {}, []
        self.takeovers_s, self.hangers = [], itertools.cycle(WORKERS)
        threading.Thread(target=self._keep_publishing, daemon=True).start()

    def start(self, name: str) -> subprocess.Popen:
        cameras = {f"c{n}": self.media.url(f"c{n}") for n in WORKERS.get(name, ())}
        (path := self.folder / f"{name}.yaml").write_text(
            json.dumps(self.common | {"cameras": cameras})
        )
        command = "serve" if name == "server" else "run"
        with (self.folder / "log").open("a") as log:
            arguments = [sys.executable, "-m", "streamreid", command, "--config", path]
            return subprocess.Popen(arguments, stdout=log, stderr=log)

    def live(self) -> set[str]:
        with suppress(streamreid.StoreError):
            return {status.name for status in self.lookup.cameras() if not status.problem}
        return set()

    def _keep_publishing(self) -> None:
        while True:
            for number in range(8):
                name = f"c{number}"
                if name not in self.down and not (name in self.ends and self.ends[name].going()):
                    self.ends[name] = self.media.publish(name, self.videos[number])
            time.sleep(0.2)

    def camera_drops(self) -> None:
        self.down.add(name := f"c{random.randrange(8)}")
        self.ends[name]()
        time.sleep(AWAY_S)
        self.down.clear()
        started = time.monotonic()
        wait_for(lambda: name in self.live())
        self.returns_s.append(round(time.monotonic() - started, 1))

    def redis_restarts(self) -> None:
        self.redis.process.kill()
        time.sleep(AWAY_S)
        self.redis.start()

    def redis_hangs(self) -> None:
        self._pause(self.redis.process)

    def worker_hangs(self) -> None:
        """If it was the linker, the time until the other worker has committed is noted."""
        admin, started = self.redis.admin(), time.monotonic()
        owner = admin.get(LEASE)

        def watch_lease() -> None:
            with suppress(AssertionError):
                wait_for(lambda: admin.get(LEASE) not in (owner, None), AWAY_S - 5)
                version = admin.get(VERSION)
                wait_for(lambda: admin.get(VERSION) != version, AWAY_S)
                self.takeovers_s.append(round(time.monotonic() - started, 1))

        threading.Thread(target=watch_lease).start()
        self._pause(self.processes[next(self.hangers)])

    def worker_is_killed(self) -> None:
        self.processes["second"].kill()
        self.processes["second"] = self.start("second")

    def server_is_killed(self) -> None:
        self.processes["server"].kill()
        self.processes["server"].wait()
        self.processes["server"] = self.start("server")

    def _pause(self, process: subprocess.Popen) -> None:
        process.send_signal(signal.SIGSTOP)
        time.sleep(AWAY_S)
        process.send_signal(signal.SIGCONT)


def soak(site: Site, webhook: WebhookServer, minutes: int) -> dict:
    wait_for(lambda: len(site.live()) == 8, 300)
    site.lookup.add_watch("anyone in black", attributes=["black top"], cameras=["c0"])
    faults = [site.camera_drops, site.redis_restarts, site.redis_hangs, site.worker_hangs]
    faults += [site.worker_is_killed, site.server_is_killed]
    began, memory, keys, order = time.monotonic(), [], set(), []
    for minute in range(1, minutes + 1):
        order = order or random.sample(faults, len(faults))
        (fault := order.pop())()
        time.sleep(max(began + 60 * minute - time.monotonic(), 0))
        keys |= stored(site.config).tracklets.keys()
        memory.append(psutil.Process(site.processes["first"].pid).memory_info().rss // 10**6)
        print(minute, fault.__name__, len(site.live()), "live,", memory[-1], "MB", flush=True)
    wait_for(lambda: len(site.live()) == 8, 15)
    for name in (*WORKERS, "server"):
        time.sleep(1)
        site.processes[name].terminate()
        site.processes[name].wait()
    gallery = stored(site.config)
    events = {json.loads(event)["event_id"] for _, event in gallery.store.events(0, 10**6)}
    used = site.redis.admin().info("memory")["used_memory"]
    first = {f"c{number}" for number in WORKERS["first"]}
    return {
        "exit statuses": [process.returncode for process in site.processes.values()],
        "tracklets": len(gallery.tracklets),
        "stored once, and gone": len(keys - gallery.tracklets.keys()),
        "of the first worker, without their last update": sum(
            t.camera in first and not t.closed for t in gallery.tracklets.values()
        ),
        "bytes a tracklet in Redis": used // len(gallery.tracklets),
        "people": len(gallery.members),
        "events": len(events),
        "events not delivered": len(events - {event["event_id"] for event in webhook.events}),
        "memory at minute 10 and at the end, MB": [memory[:10][-1], memory[-1]],
        "the same, as medians of five minutes": [median(memory[:12][-5:]), median(memory[-5:])],
        "seconds for a camera to return": site.returns_s,
        "seconds for a standby to take over": site.takeovers_s,
        "tracebacks": (site.folder / "log").read_text().count("Traceback"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--minutes", type=int, default=45)
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    given = parser.parse_args()
    random.seed(0)
    with (
        tempfile.TemporaryDirectory() as name,
        MediaServer(Path(name)) as media,
        RedisServer(Path(name)) as redis,
        WebhookServer() as webhook,
    ):
        site = Site(Path(name), given.shared.resolve(), media, redis, webhook)
        try:
            print(json.dumps(soak(site, webhook, given.minutes), indent=1))
        finally:
            for process in site.processes.values():
                process.kill()


if __name__ == "__main__":
    main()
