"""One contract, on both stores."""

import pytest

from streamreid.errors import LeaseLostError, StoreError
from streamreid.store import open_store, redis_store, sqlite_store
from tests.servers import REDIS_PASSWORD, free_port, wait_for


@pytest.fixture(params=["sqlite", "redis"])
def connect(request, tmp_path):
    url = request.getfixturevalue("redis_server").url if request.param == "redis" else None
    return lambda: open_store(tmp_path / "data", url)


@pytest.fixture
def store(connect):
    store = connect()
    assert store.lease("me", 60)
    return store


def test_log_keeps_its_order_until_a_commit_consumes_it(store, connect):
    last = connect().append([b"a", b"\x00\xff", b"c"])
    assert [entry for _, entry in store.read(10)] == [b"a", b"\x00\xff", b"c"]
    store.commit("me", [entry_id for entry_id, _ in store.read(2)], {}, {})
    assert store.read(10) == [(last, b"c")]
    assert store.is_pending(last)
    store.commit("me", [last], {}, {})
    assert not store.is_pending(last)


def test_reader_follows_writes_and_deletions(store, connect):
    reader = connect()
    store.commit("me", [], {"a": b"1", "b": b"2", 'it\'s "ü"': b"3"}, {})
    first = reader.changes(None)
    assert first.complete
    assert first.records == {"a": b"1", "b": b"2", 'it\'s "ü"': b"3"}
    store.commit("me", [], {"a": None}, {})
    version = store.commit("me", [], {"b": b"4"}, {})
    later = reader.changes(first.version)
    assert (later.version, later.records, later.complete) == (
        version,
        {"a": None, "b": b"4"},
        False,
    )
    assert not reader.changes(version).records


def test_reader_beyond_the_journal_gets_everything(store, monkeypatch):
    for module in (redis_store, sqlite_store):
        monkeypatch.setattr(module, "JOURNAL_COMMITS", 2)
    versions = [store.commit("me", [], {str(n): b"x"}, {}) for n in range(5)]
    for since in (versions[0], versions[-1] + 100):
        changes = store.changes(since)
        assert changes.complete
        assert len(changes.records) == 5


def test_blobs_come_and_go(store):
    store.commit("me", [], {}, {"a": b"jpeg", "b": b"other"})
    store.commit("me", [], {}, {"b": None})
    assert store.blobs(["a", "b", "c"]) == [b"jpeg", None, None]


def test_write_from_a_lost_lease_changes_nothing(store, connect):
    standby, entry = connect(), store.append([b"a"])
    assert not standby.lease("standby", 60)
    assert store.lease("me", 0.05)
    wait_for(lambda: standby.lease("standby", 60))
    with pytest.raises(LeaseLostError):
        store.commit("me", [entry], {"a": b"1"}, {"a": b"1"})
    assert store.is_pending(entry)
    assert not store.changes(None).records
    assert store.blobs(["a"]) == [None]


def test_only_the_owner_can_release(store):
    store.release("other")
    assert not store.lease("other", 60)
    store.release("me")
    assert store.lease("other", 60)


def test_redis_errors_hold_no_password(tmp_path, redis_server):
    for url in (
        redis_server.url.replace(str(redis_server.port), str(free_port())),
        redis_server.url.replace("s3", "s4"),
    ):
        with pytest.raises(StoreError) as error:
            open_store(tmp_path, url)
        assert REDIS_PASSWORD[2:] not in str(error.value)


def test_embedded_gallery_is_private(tmp_path):
    open_store(tmp_path / "data").append([b"a"])
    assert all(path.stat().st_mode & 0o077 == 0 for path in (tmp_path / "data").iterdir())
