"""Whole processes, on a real mediamtx and a real Redis."""

import itertools
import json
import signal
import threading
from pathlib import Path

import numpy as np
from PIL import Image

from streamreid import Config, Lookup, run
from streamreid.appearance.crops import cut
from streamreid.demo.scene import demo_scene
from streamreid.gallery.gallery import Gallery
from streamreid.store import open_store
from streamreid.tracking.mot_files import corners, read_rows
from streamreid.video.recording import Recording
from tests.clips import fidgeting, write_clip
from tests.servers import CAMERA_PASSWORD, REDIS_PASSWORD, cli, cli_json, start_cli, wait_for


def stored_tracklets(folder, url=None):
    gallery = Gallery(open_store(folder, url))
    gallery.refresh()
    return list(gallery.tracklets.values())


def test_two_processes_share_one_gallery_and_a_third_finds_the_person(
    yolo, footage, media_server, redis_server, tmp_path
):
    terrace, gallery = footage / "terrace", ("--redis", redis_server.url)
    workers = [
        start_cli("run", f"{name}={media_server.url(name)}", "--detector", yolo, *gallery)
        for name in ("c0", "c1")
    ]
    try:
        for worker in workers:  # each is ready once it says that its camera is down
            assert any("retrying" in line for line in worker.stderr)
        for name in ("c0", "c1"):
            media_server.publish(name, terrace / f"{name}.mp4")
        with Lookup(Config(redis=redis_server.url)) as lookup:
            # The second person walks in after 14 s, so the search has someone to tell apart.
            wait_for(lambda: sum(len(person.cameras) == 2 for person in lookup.people()) >= 2, 90)
        command_line = Path(f"/proc/{workers[0].pid}/cmdline")
        listed = command_line.read_text() if command_line.exists() else ""
    finally:
        for worker, number in zip(workers, (signal.SIGINT, signal.SIGTERM), strict=True):
            worker.send_signal(number)
        said = "".join(text for worker in workers for text in worker.communicate(timeout=60))
    assert [worker.returncode for worker in workers] == [0, 0], said
    assert not any(password in said + listed for password in (CAMERA_PASSWORD, REDIS_PASSWORD))
    assert all(tracklet.closed for tracklet in stored_tracklets(tmp_path, redis_server.url))

    truth = read_rows(terrace / "c0.txt")
    frame = next(itertools.islice(Recording("c0", terrace / "c0.mp4").frames(), 299, None))
    (box,) = corners(truth[truth[:, 0] == 300])
    Image.fromarray(cut(frame.picture_rgb, box)).save(tmp_path / "crop.jpg")
    best = cli_json("search", tmp_path / "crop.jpg", *gallery)[0]
    first = min(cli_json("people", *gallery), key=lambda person: person["first_seen"])
    assert best["person"] == first["person"]
    assert best["probability"] > 0.5
    assert {sighting["camera"] for sighting in best["sightings"]} == {"c0", "c1"}


def test_run_outlives_a_dead_camera_a_new_size_and_a_redis_restart(
    yolo, media_server, redis_server, tmp_path
):
    picture, _ = list(demo_scene().frames("entrance"))[30]
    small = write_clip(tmp_path / "small.mp4", fidgeting(picture, 600))
    large = write_clip(tmp_path / "large.mp4", fidgeting(picture.repeat(2, 0).repeat(2, 1), 300))
    cameras = {name: media_server.url(name) for name in ("hall", "dead")}
    stop, latest, summaries = threading.Event(), {}, []

    def work():
        config = Config(cameras=cameras, detector=yolo, redis=redis_server.url)
        summaries.append(
            run(
                config,
                tmp_path / "out",
                video=True,
                stop=stop,
                progress=lambda all_: latest.update({s.name: s for s in all_}),
            )
        )

    def wait_for_more_frames():
        analysed = latest["hall"].analysed
        wait_for(lambda: latest["hall"].analysed > analysed + 10)

    (worker := threading.Thread(target=work)).start()
    try:
        wait_for(lambda: latest)
        unpublish = media_server.publish("hall", small)
        wait_for(lambda: stored_tracklets(tmp_path, redis_server.url))
        redis_server.stop()
        unpublish()
        media_server.publish("hall", large)
        wait_for(lambda: latest["hall"].reconnects)
        wait_for_more_frames()
        redis_server.start()
        wait_for_more_frames()
    finally:
        stop.set()
        worker.join()
    before, after = sorted(stored_tracklets(tmp_path, redis_server.url), key=lambda t: t.start)
    assert before.closed
    assert before.person == after.person
    assert np.allclose(before.path[-1, 1:], after.path[-1, 1:], atol=0.05)
    assert summaries[0].cameras["dead"].frames == 0
    assert (
        json.loads((tmp_path / "out" / "summary.json").read_text())["cameras"]["hall"]["reconnects"]
        == 1
    )
    assert (
        Recording("hall", tmp_path / "out" / "hall.annotated.mp4").first_picture.shape
        == picture.shape
    )


def test_refused_password_ends_the_run(yolo, media_server, scene_dir):
    media_server.publish("yard", scene_dir / "yard.mp4")
    result = cli("run", media_server.url("yard", "not-it"), "--detector", yolo)
    assert result.returncode == 2
    assert "password was refused" in result.stderr
    assert "not-it" not in result.stderr


def test_doctor_says_which_camera_is_down(yolo, media_server, scene_dir):
    media_server.publish("up", scene_dir / "yard.mp4")
    result = cli(
        "doctor",
        *(f"{name}={media_server.url(name)}" for name in ("up", "down")),
        "--detector",
        yolo,
        "--json",
    )
    checks = {line["name"]: line["ok"] for line in map(json.loads, result.stdout.splitlines())}
    assert result.returncode == 2
    assert checks == dict.fromkeys(
        ("device", "codecs", "store", "model", "detector", "camera up"), True
    ) | {"camera down": False}
    assert CAMERA_PASSWORD not in result.stdout
