"""Things that go wrong in months of running."""

import itertools
import json
import os
import signal
import time
from contextlib import ExitStack

import numpy as np
import pytest

from streamreid import Config, Lookup, Operator, StoreError, run
from streamreid.demo.scene import demo_scene
from streamreid.gallery.entries import Begin, Split, Update
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.records import encode
from streamreid.linking import linker as linking
from streamreid.linking.linker import Linker
from streamreid.status import CameraStatus
from streamreid.store import spool as spooling
from streamreid.store.spool import Spool
from streamreid.video.freezing import Freezing
from streamreid.worker.clock import Clock
from streamreid.worker.overload import Overload
from streamreid.worker.publisher import Publisher
from tests.clips import fidgeting, write_clip
from tests.linking.world import SPACE, World
from tests.servers import cli_json, start_cli, wait_for
from tests.worker.live import running, stored


@pytest.fixture(scope="module")
def one_person(tmp_path_factory):
    picture, _ = list(demo_scene().frames("entrance"))[30]
    return write_clip(tmp_path_factory.mktemp("clip") / "one.mp4", fidgeting(picture, 750), fps=5)


def test_spooled_updates_outlive_their_worker(tmp_path, redis_server):
    world = World(tmp_path, url=redis_server.url)
    world.watch("lost", "child")
    publisher = Publisher(world.linker, Begin(SPACE), Spool(tmp_path / "spool"))
    redis_server.stop()
    for sequence in (1, 2, 3):
        tracklet = world.tracklet("child", "a", 0, sequence, track=7, sequence=sequence)
        publisher.send([Update(tracklet, b"picture" if sequence == 1 else None)])
    with pytest.raises(StoreError, match="1 updates wait on disk"):
        publisher.finish()
    redis_server.start()
    world.restart()
    Publisher(world.linker, Begin(SPACE), spool := Spool(tmp_path / "spool")).finish()
    assert [t.sequence for t in world.gallery.tracklets.values()] == [3]
    assert (world.store.blobs([tracklet.key]), spool.count()) == ([b"picture"], 0)
    assert len(world.events()) == 1


def test_spool_is_bounded_and_drops_the_oldest(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(spooling, "MAX_BYTES", 500_000)
    spool = Spool(tmp_path / "spool")
    for number in range(300):
        spool.put({str(number): bytes(5000)})
    assert spool.count() < 100
    assert (spool.get("0"), bool(spool.get("299"))) == (None, True)
    assert "is full" in caplog.text


def test_full_disk_loses_nothing_once_there_is_room(world, tmp_path, caplog):
    def room(pages):
        for database in (world.store, spool):
            database._db.execute(f"PRAGMA max_page_count = {pages}")

    publisher = Publisher(world.linker, Begin(SPACE), spool := Spool(tmp_path / "spool"))
    room(1)
    for who in range(10):
        publisher.send([Update(world.tracklet(who, "a", 20 * who), bytes(20_000))])
    assert "disk is full" in caplog.text
    room(10**6)
    publisher.finish()
    assert len(world.gallery.members) == 10


def test_paused_linker_that_lost_its_lease_doubles_nothing(tmp_path, store_url, monkeypatch):
    monkeypatch.setattr(linking, "LEASE_S", 0.3)
    world = World(tmp_path, url=store_url)
    world.watch("lost", "child")
    standby, commit = Linker(Gallery(world.store)), world.store.commit

    def wake_too_late(*arguments):
        monkeypatch.setattr(world.store, "commit", commit)
        wait_for(lambda: standby.step(world.now))
        return commit(*arguments)

    monkeypatch.setattr(world.store, "commit", wake_too_late)
    world.see("child", "a", 0)
    standby.release()
    world.see("other", "a", 20)
    assert (sorted(world.gallery.members), len(world.events())) == ([1, 2], 1)


def test_command_sent_twice_is_carried_out_once(world):
    first, second = world.see(1, "a", 0), world.see(1, "b", 20)
    with world.operator() as operator:
        command = operator._command("split", "", Split(1, (second.key,)))
        world.store.append([encode(command)] * 2)
        assert len(operator.audit()) == 1
    assert (world.person(first), world.person(second)) == (1, 2)


@pytest.mark.parametrize("step_s", [-7200, 400 * 86400])
def test_clock_step_doubles_nobody_and_expires_nothing(
    yolo, media_server, one_person, monkeypatch, step_s
):
    def ends():
        return [t.end for t in stored(config).tracklets.values() if t.person]

    monkeypatch.setattr(linking, "SWEEP_EVERY_S", 0)
    config = Config(cameras={"hall": media_server.url("hall")}, detector=yolo)
    real = time.time
    with running(config):
        media_server.publish("hall", one_person)
        (before,) = wait_for(ends)
        monkeypatch.setattr(time, "time", lambda: real() + step_s)
        wait_for(lambda: ends()[0] == pytest.approx(before + step_s, abs=120))
    assert list(stored(config).members) == [1]


def test_workers_keep_the_time_of_redis_not_their_own(tmp_path, redis_server, monkeypatch):
    store, real = World(tmp_path, url=redis_server.url).store, time.time
    monkeypatch.setattr(time, "time", lambda: real() - 5000)
    assert Clock(store).now() == pytest.approx(real(), abs=60)


def test_cameras_change_while_it_runs_and_a_killed_worker_is_replaced(
    yolo, media_server, redis_server, one_person, tmp_path
):
    def configure(**cameras):
        settings = {"cameras": cameras, "detector": yolo, "redis": redis_server.url}
        (tmp_path / "site.yaml").write_text(json.dumps(settings))

    def live():
        return {status.name: status.in_view for status in lookup.cameras() if not status.problem}

    def start():
        logs = os.environ | {"STREAMREID_LOG": "json"}
        return start_cli("run", "--config", tmp_path / "site.yaml", env=logs)

    url = media_server.url("hall")
    configure(first=url)
    media_server.publish("hall", one_person)
    worker, lookup = start(), Lookup(Config(redis=redis_server.url))
    try:
        wait_for(lambda: live() == {"first": 1}, 200)
        (tmp_path / "site.yaml").write_text("cameras: [")
        assert any("stay as they were" in json.loads(line)["message"] for line in worker.stderr)
        configure(first={"source": url, "ignore": [[[0, 0], [1, 0], [1, 1], [0, 1]]]}, second=url)
        wait_for(lambda: live() == {"first": 0, "second": 1})
        configure(second=url)
        wait_for(lambda: [status.name for status in lookup.cameras()] == ["second"])
        wait_for(lambda: lookup.people()[0].cameras == ["first", "second"])
        worker.kill()
        worker = start()
        wait_for(
            lambda: (
                len(lookup.person(1).sightings[-1].tracklets) + len(lookup.person(1).sightings) > 3
            ),
            200,
        )
    finally:
        worker.send_signal(signal.SIGTERM)
        worker.communicate(timeout=60)
    assert [person["person"] for person in cli_json("people", "--redis", redis_server.url)] == [1]
    assert (lookup.cameras(), lookup.alerts()) == ([], [])


def test_frozen_picture_is_noticed_and_a_still_scene_is_not():
    noise = np.random.default_rng(0).integers(2, size=(400, 48, 64, 3), dtype=np.uint8)
    still, frozen = Freezing(), Freezing()
    for number, picture in enumerate(itertools.islice(itertools.cycle(noise[:5]), 400)):
        frozen.add(picture, number / 5)
        still.add(noise[number // 20], number / 5)  # new at each key frame
    assert (frozen.frozen, still.frozen) == (True, False)


def test_overload_is_said_once(caplog):
    overload = Overload()
    for second in range(100):
        overload.check([CameraStatus("a", 0, 2 * second, 0, 2, 0, skipped=3 * second)], second)
    assert caplog.messages == ["Overloaded: each camera is analysed 2.0 times a second"]


def test_two_workers_for_one_camera_double_nobody(yolo, media_server, one_person):
    def tracklets():
        return [t for t in stored(config).tracklets.values() if t.person]

    config = Config(cameras={"hall": media_server.url("hall")}, detector=yolo)
    with ExitStack() as first:
        first.enter_context(running(config))
        with running(config) as second:
            media_server.publish("hall", one_person)
            wait_for(lambda: second["hall"].frames > 15 and tracklets())
            assert len(tracklets()) == 1
            assert "standing by" in second["hall"].problem
            first.close()
            wait_for(lambda: len(tracklets()) == 2)
    assert list(stored(config).members) == [1]


def test_worker_starts_while_redis_is_down_and_spools(
    yolo, media_server, redis_server, one_person, webhook, caplog
):
    def spooled():
        return sum(Spool(path).count() for path in config.data_dir.glob("spool-*.sqlite"))

    site = {"cameras": {"hall": media_server.url("hall")}, "detector": yolo}
    site["redis"] = redis_server.url
    with running(Config(**site, model="shipped", retention="90d")):
        pass
    config = Config(**site, alerts={"webhooks": [webhook.settings]})
    with Operator(config) as operator:
        operator.add_watch("red", attributes=["red top"])
    redis_server.stop()
    with running(config):
        stop_camera = media_server.publish("hall", one_person)
        wait_for(spooled)
        time.sleep(2)
        stop_camera()
        redis_server.start()
        wait_for(lambda: any(event["watch"] == "red" for event in webhook.events))
    gallery = stored(config)
    assert (list(gallery.members), spooled()) == ([1], 0)
    assert [site.space.choice.model for site in gallery.sites.values()] == ["shipped"]
    assert gallery.policy.retention_s == 90 * 86400
    assert "keeping tracklets until it is back" in caplog.text


def test_wrong_password_still_stops_a_live_run(redis_server, media_server):
    wrong = redis_server.url.replace("s3", "s4")
    with pytest.raises(StoreError, match="password"):
        run(Config(cameras={"hall": media_server.url("hall")}, redis=wrong))
