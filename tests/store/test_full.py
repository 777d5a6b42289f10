"""A store with no room left: it can be read, and space can be freed."""

import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from streamreid import Config, Operator, StoreError
from streamreid.api.backup import export_gallery
from streamreid.gallery.entries import Begin, Update
from streamreid.store.spool import Spool
from streamreid.worker import publisher as publishing
from streamreid.worker.publisher import Publisher
from tests.linking.world import SPACE, World
from tests.servers import RedisServer

DAY_S = 86400
PEOPLE = 30


def populate(world, picture_bytes):
    for who in range(PEOPLE):
        world.see(who, "a", 20 * who, picture=bytes(picture_bytes))
    world.linker.release()
    world.store.close()
    return Config(data_dir=world.folder, redis=world.url)


def read(config, backup):
    with Operator(config) as operator:
        assert operator.search(person=2)[0].person.id == 2
        assert export_gallery(operator, backup) == PEOPLE


def go_on_when_full(config, scratch):
    publishing.RETRY_S, retry_s = 0, publishing.RETRY_S
    read(config, scratch / "backup")
    world = World.reopened(config.data_dir, config.redis_url)
    publisher = Publisher(world.linker, Begin(SPACE), Spool(scratch / "spool"))
    late = world.tracklet("late", "b", 9000)
    publisher.send([Update(late, b"picture")])
    assert publisher.waiting == 1
    assert ["is full" in event["problem"] for event in world.events()] == [True]
    with world.operator() as operator:
        with pytest.raises(StoreError, match=r"^[\w\s/.:-]+ is full( \(maxmemory\))?$"):
            operator.add_watch("new", person=1)
        operator.forget(1)
        assert len(operator.people()) == PEOPLE - 1
        assert [entry.action for entry in operator.audit()] == ["search", "export", "forget"]
        for _ in range(100):
            operator.stand_in(world.now + 31 * DAY_S, sweep=True)
        assert operator.people() == []
    publisher.finish()
    assert list(world.gallery.tracklets) == [late.key]
    publishing.RETRY_S = retry_s


def test_redis_at_maxmemory(tmp_path, redis_server):
    config = populate(World(tmp_path, url=redis_server.url), 200_000)
    admin = redis_server.admin()
    admin.config_set("maxmemory", admin.info("memory")["used_memory"] - 2_500_000)
    go_on_when_full(config, tmp_path)


def fill(disk):
    with suppress(OSError), (disk / "filler").open("ab", buffering=0) as file:
        while True:
            file.write(bytes(100_000))


def embedded_store_on(disk):
    config = populate(World(disk / "data"), 500_000)
    fill(disk)
    go_on_when_full(config, disk.parent)


def redis_on(disk):
    with RedisServer(disk, "--save", "") as server:
        config = populate(World(disk.parent, url=server.url), 1000)
        fill(disk)
        with suppress(Exception):  # Redis finds out at its next write
            server.admin().set("large", bytes(100_000))
        read(config, disk.parent / "backup")
        with Operator(config) as operator, pytest.raises(StoreError, match="disk is full"):
            operator.forget(1)
        (disk / "filler").unlink()


@pytest.mark.parametrize("scenario", [embedded_store_on, redis_on])
def test_full_disk(tmp_path, scenario):
    """On a small file system that only the scenario's own process sees."""
    (disk := tmp_path / "disk").mkdir()
    mount = f"mount -t tmpfs -o size=48m tmpfs {shlex.quote(str(disk))}"
    if subprocess.run(f"unshare -rm {mount}", shell=True, capture_output=True).returncode:
        pytest.skip("needs Linux's user namespaces, for a small file system")
    program = f"from tests.store.test_full import *; {scenario.__name__}(Path({str(disk)!r}))"
    inside = f"{mount} && {shlex.join([sys.executable, '-c', program])}"
    subprocess.run(
        ["unshare", "-rm", "sh", "-c", inside], check=True, cwd=Path(__file__).parents[2]
    )
