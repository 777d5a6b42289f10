import gzip
import subprocess
import sys

import pytest

from streamreid import Config, InputError, Operator
from streamreid.api import backup
from streamreid.api.backup import export_gallery, import_gallery
from tests.linking.world import World


def contents(store):
    keys = sorted(store.blob_keys())
    return store.changes(None).records, keys, store.blobs(keys), store.events(0, 999)


@pytest.fixture
def exported(world, tmp_path):
    world.watch("lost", "child")
    world.see("child", "a", 0, crops=(b"one", b"two"))
    world.see("other", "b", 20)
    with world.operator() as operator:
        assert export_gallery(operator, tmp_path / "backup") == 2
    return tmp_path / "backup"


def test_gallery_moves_to_redis_whole_and_goes_on_there(world, exported, tmp_path, redis_server):
    with Operator(Config(redis=redis_server.url)) as operator:
        import_gallery(operator, exported)
        assert contents(operator.store) == contents(world.store)
        with pytest.raises(InputError, match="already holds"):
            import_gallery(operator, exported)
    moved = World(tmp_path / "unused", url=redis_server.url)
    assert moved.person(moved.see("child", "b", 60, track=50)) == 1
    assert len(moved.events()) == 2
    assert exported.stat().st_mode & 0o077 == 0


def test_damaged_or_newer_file_changes_nothing(exported, tmp_path, monkeypatch):
    whole = exported.read_bytes()
    with Operator() as operator:
        for content in (whole[:-20], b"", b"text", gzip.compress(b"text" * 9)):
            (tmp_path / "bad").write_bytes(content)
            with pytest.raises(InputError, match="bad: expected a whole file"):
                import_gallery(operator, tmp_path / "bad")
        monkeypatch.setattr(backup, "FORMAT_VERSION", 0)
        with pytest.raises(InputError, match="newer"):
            import_gallery(operator, exported)
        assert not operator.store.changes(None).records


KILLED_IMPORT = """
import os, pathlib, sys
from streamreid import Config, Operator
from streamreid.api import backup

backup.LEASE_S = 0.5
operator = Operator(Config(redis=sys.argv[2] or None))
commit, commits = operator.store.commit, [None] * int(sys.argv[3])
die = lambda: os.kill(os.getpid(), 9)
operator.store.commit = lambda *a: (commits.pop() or commit(*a)) if commits else die()
backup.import_gallery(operator, pathlib.Path(sys.argv[1]))
"""


@pytest.mark.parametrize(("commits", "then"), [(1, "import"), (3, "import"), (3, "run")])
def test_killed_import_is_all_or_nothing(world, exported, store_url, commits, then):
    command = [sys.executable, "-c", KILLED_IMPORT, exported, store_url or "", str(commits)]
    assert subprocess.run(command).returncode == -9
    with Operator(config := Config(redis=store_url)) as operator:
        assert operator.store.changes(None).records
        assert (operator.people(), operator.watches(), operator.store.events(0, 9)) == ([], [], [])
        if then == "import":
            import_gallery(operator, exported)
            assert contents(operator.store) == contents(world.store)
            assert len(operator.people()) == 2
        else:
            assert operator.audit() == []  # this waits for the lease
            new = World(config.data_dir, url=store_url).see("new", "c", 0)
            assert [person.cameras for person in operator.people()] == [["c"]]
            assert (operator.store.blob_keys(), operator.watches()) == ([new.key], [])
