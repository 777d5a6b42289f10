"""Watches made from terrace's c0, and the alerts that they raise in c1.

    python benchmarks/alerts.py [--shared DIR] [--crops N] [--live]

Each watch has N clear crops of its person, evenly spread in time. With --live, c1 is streamed over
RTSP in real time (this needs mediamtx), and each person's first alert is timed at a webhook.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import streamreid  # isort: skip  (it limits BLAS threads, so it comes before NumPy)

import numpy as np
from truth import Truth

from streamreid.gallery.entries import Begin
from streamreid.gallery.gallery import Gallery
from streamreid.linking.linker import Linker
from streamreid.worker.publisher import Publisher

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.servers import MediaServer, WebhookServer
from tests.worker.live import running, stored


def watch(config: streamreid.Config, pictures: dict[int, list]) -> None:
    with streamreid.Operator(config) as operator:
        for person, crops in pictures.items():
            operator.add_watch(str(person), crops)


def judge(gallery: Gallery, truth: Truth, start: float) -> list[tuple[int, bool, object]]:
    """Each alert that was ever raised, retracted or not: its watch, and whether it was right."""
    return [
        (int(a.watch), truth.owner(gallery.tracklets[a.tracklet], start, a.time) == int(a.watch), a)
        for a in sorted(gallery.alerts.values(), key=lambda alert: alert.time)
        if a.watch
    ]


def recorded(settings: dict, truth: Truth, pictures: dict[int, list], folder: Path) -> dict:
    config = streamreid.Config(cameras={"c1": truth.recording.path}, data_dir=folder, **settings)
    watch(config, pictures)
    with patch.object(Publisher, "send", autospec=True, side_effect=Publisher.send) as sent:
        streamreid.run(config)
    gallery = stored(config)
    (start,), (site,) = gallery.recordings.values(), gallery.sites.values()
    alerts = judge(gallery, truth, start)
    owners = {key: truth.owner(t, start) for key, t in gallery.tracklets.items()}
    false = []
    for person, crops in pictures.items():  # the same updates again, without this person's
        alone = config.model_copy(update={"data_dir": folder / str(person)})
        watch(alone, {person: crops})
        publisher = Publisher(Linker(stored(alone)), Begin(site.space))
        for call in sent.call_args_list:
            publisher.send([u for u in call.args[1] if owners[u.tracklet.key] != person])
        false.append(len(publisher.linker.gallery.alerts))
    return {
        "watches": len(pictures),
        "people found": len({person for person, right, _ in alerts if right}),
        "alerts": len(alerts),
        "right": sum(right for _, right, _ in alerts),
        "watches that fire with their person withheld": int(np.count_nonzero(false)),
        "false alerts per watch-hour": round(3600 * np.mean(false) / truth.recording.length_s, 1),
    }


def live(settings: dict, truth: Truth, pictures: dict[int, list], folder: Path) -> dict:
    with MediaServer(folder) as media, WebhookServer() as webhook:
        options = {"cameras": {"c1": media.url("c1")}, "alerts": {"webhooks": [webhook.settings]}}
        config = streamreid.Config(data_dir=folder, **options, **settings)
        watch(config, pictures)
        with running(config):
            media.publish("c1", truth.recording.path)
            time.sleep(truth.recording.length_s)
    began, gallery = media.began["c1"], stored(config)
    arrivals = {
        e["id"]: at for e, at in reversed([*zip(webhook.events, webhook.arrivals, strict=True)])
    }
    alerts = judge(gallery, truth, began + time.time() - time.monotonic())
    firsts = {person: alert for person, right, alert in reversed(alerts) if right}
    delays = [arrivals[a.id] - began - truth.first_clear_s(p, 0) for p, a in firsts.items()]
    return {
        "people found": len(firsts),
        "alerts": len(alerts),
        "right": sum(right for _, right, _ in alerts),
        "seconds from the first clear view": np.sort(delays).round(2).tolist(),
        "p95": round(float(np.percentile(delays, 95)), 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    parser.add_argument("--crops", type=int, nargs="+", default=[1, 8])
    parser.add_argument("--live", action="store_true")
    given = parser.parse_args()
    c0, c1 = (Truth(given.shared / f"data/footage/terrace/c{n}.mp4") for n in (0, 1))
    settings, clear = {"detector": str(given.shared / "weights/yolo26n.pt")}, c0.clear_crops()
    for count in given.crops:
        pictures = {
            person: [crops[len(crops) * (2 * n + 1) // (2 * count)] for n in range(count)]
            for person, crops in clear.items()
        }
        with tempfile.TemporaryDirectory() as folder:
            figures = (live if given.live else recorded)(settings, c1, pictures, Path(folder))
        print(json.dumps({"crops a watch": count, **figures}), flush=True)


if __name__ == "__main__":
    main()
