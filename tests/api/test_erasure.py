import base64

import pytest

from streamreid import Config, InputError
from streamreid.api.backup import export_gallery
from streamreid.api.sources import with_sources
from streamreid.gallery.entries import Begin
from tests.linking.world import SPACE, World

DAY_S = 86400
PICTURE, CROP = b"the picture of the child" * 20, b"a harvested crop of them" * 20


def everything_kept(world, tmp_path, request):
    """All the bytes in the data folder, and in Redis's files after their next rewrite."""
    if world.url:
        admin = request.getfixturevalue("redis_server").admin()
        admin.config_set("rdbcompression", "no", "appendonly", "no")
        admin.save()
    files = [p for p in tmp_path.rglob("*") if p.is_file() and "appendonly" not in p.name]
    return b"".join(path.read_bytes() for path in files)


def test_forget_leaves_nothing_of_the_person(tmp_path, store_url, request):
    world = World(tmp_path / "data", url=store_url)
    seen = [world.see("child", "a", 0, picture=PICTURE, crops=(CROP,), feet=[(0.3, 0.5), (1, 0.6)])]
    with world.operator() as operator:
        operator.add_watch("lost", person=1)
    world.now += 100
    seen.append(world.see("child", "b", 30, picture=PICTURE, closed=False))
    other = world.see("other", "a", 60)
    world.finish()
    traces = [PICTURE, CROP, base64.b64encode(PICTURE), seen[0].path_f32]
    traces += [t.descriptor_f16 for t in seen] + [world.gallery.sites[SPACE.id].centres_f16["b"]]
    assert all(trace in everything_kept(world, tmp_path, request) for trace in traces)

    with world.operator() as operator:
        operator.forget(1)
    world.see(
        "child", "b", 30, 9, track=seen[1].track, sequence=2, picture=PICTURE
    )  # still in view
    kept = everything_kept(world, tmp_path, request)
    assert [trace in kept for trace in traces] == [False] * len(traces)
    assert other.descriptor_f16 in kept
    assert (list(world.gallery.tracklets), world.gallery.alerts, world.events()) == (
        [other.key],
        {},
        [],
    )


def test_retention_takes_everything_but_a_held_person(world):
    world.watch("lost", "child")
    world.see("child", "a", 0, crops=(CROP,))
    held = world.see("suspect", "a", 20)
    with world.operator() as operator:
        operator.hold(2)
        with pytest.raises(InputError, match="on hold"):
            operator.forget(2)
    later = world.see("suspect", "b", 40)
    world.now += 31 * DAY_S
    world.linker.step(world.now)
    assert set(world.gallery.tracklets) == {held.key, later.key}
    assert set(world.store.blob_keys()) == {held.key, later.key, "/watch/0/lost"}
    assert (world.gallery.alerts, world.gallery.audit, world.events()) == ({}, {}, [])
    with world.operator() as operator:
        operator.hold(2, False)
    world.now += DAY_S
    world.linker.step(world.now)
    assert not world.gallery.tracklets


def test_process_without_the_config_obeys_the_stored_retention(world):
    world.send(Begin(SPACE, policy=Config(retention="90d").policy(None)))
    world.send(Begin(SPACE, policy=with_sources(Config(), [], []).policy(world.gallery.policy)))
    world.see(1, "a", 0)
    with world.operator() as operator:
        operator.stand_in(world.now + 60 * DAY_S, sweep=True)
        assert len(operator.people()) == 1
        operator.stand_in(world.now + 91 * DAY_S, sweep=True)
        assert not operator.people()


def test_harvest_keeps_the_newest_within_its_quota(tmp_path):
    world = World(tmp_path, harvest_quota_bytes=5 * len(CROP))
    for who in range(12):
        world.now += 1
        world.see(who, "a", 20 * who, crops=(CROP,))
    kept = [key.rpartition("/")[2] for key in world.store.blob_keys() if "harvest" in key]
    assert sorted(map(int, kept)) == [9, 10, 11, 12]
    assert len(world.gallery.tracklets) == 12


def test_run_without_the_config_keeps_the_window_and_transits():
    stated = Config(window="2h", transits=[{"between": ["a", "b"], "min": 5, "max": 9}])
    stored = stated.policy(None)
    assert (stored.window_s, len(stored.transits)) == (7200, 2)
    assert with_sources(Config(), [], []).policy(stored) == stored
    assert Config(transits=[]).policy(stored).transits == ()


READERS = {
    "people": lambda operator, path: len(operator.people()),
    "search": lambda operator, path: len(operator.search(attributes=["red top"])),
    "alerts": lambda operator, path: len(operator.alerts(True)),
    "export": export_gallery,
}


@pytest.mark.parametrize("reader", READERS)
def test_nothing_expired_is_returned_after_a_month_with_nothing_running(
    tmp_path, store_url, reader
):
    world = World(tmp_path, url=store_url)
    world.now -= 31 * DAY_S
    world.watch("lost", "child")
    world.see("child", "a", 0, picture=PICTURE)
    world.now += 2 * DAY_S
    recent = world.see("child", "b", 2 * DAY_S)
    assert len(world.gallery.members) == len(world.gallery.alerts) == 2
    with world.operator() as operator:
        assert READERS[reader](operator, tmp_path / "backup") == 1
    assert set(world.store.blob_keys()) == {recent.key, "/watch/0/lost"}
