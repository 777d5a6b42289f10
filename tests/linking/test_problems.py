"""What the linker does about a log or a store that has gone wrong."""

import math

import pytest
from msgspec.structs import replace

from streamreid import Config
from streamreid.gallery.entries import Begin, Update
from streamreid.gallery.records import LINKERS_FIELDS, Tracklet, encode
from streamreid.store.spool import Spool
from streamreid.worker.publisher import Publisher
from tests.linking.world import SPACE, World

DAY_S = 86400


def problems(world):
    return [alert.problem for alert in world.gallery.alerts.values() if alert.kind == "system"]


def test_unreadable_entries_are_set_aside_with_one_alert(tmp_path, store_url):
    world = World(tmp_path, url=store_url)
    good = world.see("first", "a", 0)
    faults = [
        {"descriptor_f16": good.descriptor_f16[:-2]},
        {"descriptor_f16": b"\xff" * len(good.descriptor_f16)},
        {"attributes_f16": b"abc"},
        {"path_f32": b"abc"},
        {"start": math.nan},
    ]
    bad = [b"\xc1 no MessagePack", encode({"type": "FromTheFuture"}), encode(Update(good))[:50]]
    bad += [encode(Update(replace(good, track=99, **fault))) for fault in faults]
    world.store.append(bad)
    assert world.person(world.see("second", "a", 20)) == 2
    assert (len(world.gallery.tracklets), world.store.backlog()) == (2, 0)
    assert ["cannot be read" in text for text in problems(world)] == [True]
    aside = [key for key in world.store.blob_keys() if key.startswith("/unreadable/")]
    assert sorted(world.store.blobs(aside)) == sorted(bad)
    world.linker.step(world.now + 31 * DAY_S)
    assert (world.store.blob_keys(), problems(world)) == ([], [])


def test_unreadable_row_of_the_spool_holds_nothing_up(world, tmp_path):
    spool = Spool(tmp_path / "spool")
    spool.put({"bad": b"\xc1", "good": encode((Begin(SPACE), Update(world.tracklet(1, "a", 0))))})
    Publisher(world.linker, Begin(SPACE), spool).finish()
    assert (list(world.gallery.members), spool.count(), len(problems(world))) == ([1], 0, 1)


@pytest.mark.parametrize("snapshot", [False, True])
def test_redis_that_loses_data_under_a_worker_raises_an_alert(
    tmp_path, redis_server, caplog, snapshot
):
    admin = redis_server.admin()
    world = World(tmp_path, url=redis_server.url)
    kept = {key: admin.dump(key) for key in admin.scan_iter()} if snapshot else {}
    publisher = Publisher(world.linker, Begin(SPACE, policy=Config(retention="90d").policy(None)))
    world.watch("lost child", "child")
    world.see("child", "a", 0)
    admin.flushall()
    for key, value in kept.items():
        admin.restore(key, 0, value)
    publisher.send([Update(late := world.tracklet("other", "a", 60))])
    publisher.finish()
    # It has a number that followers of the events have not passed, and no id is used again.
    assert [number for number, _ in world.store.events(0, 10)] == [2]
    assert world.person(late) == 2
    assert "lost child" in world.events()[0]["problem"]
    assert "has lost data" in caplog.text
    assert world.gallery.policy.retention_s == 90 * DAY_S


def test_every_field_of_a_tracklet_is_the_workers_or_the_linkers():
    workers = "camera run track sequence start end closed space weight descriptor_f16 "
    workers += "attributes_f16 path_f32 aspect clock inanimate"
    assert sorted(Tracklet.__struct_fields__) == sorted([*workers.split(), *LINKERS_FIELDS])
