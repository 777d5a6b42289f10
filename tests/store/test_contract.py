"""One contract, on both stores."""

import random
import time

import pytest

from streamreid.core.errors import LeaseLostError, StoreError
from streamreid.store import open_store, redis_store, sqlite_store
from tests.servers import REDIS_PASSWORD, RedisServer, certificate, free_port, wait_for


@pytest.fixture
def connect(store_url, tmp_path):
    return lambda: open_store(tmp_path / "data", store_url)


@pytest.fixture
def store(connect):
    store = connect()
    assert store.lease("me", 60)
    return store


def test_log_keeps_its_order_until_a_commit_consumes_it(store, connect):
    last = connect().append([b"a", b"\x00\xff", b"c"])
    assert [entry for _, entry in store.read(10)] == [b"a", b"\x00\xff", b"c"]
    store.commit("me", [entry_id for entry_id, _ in store.read(2)], {}, {}, {})
    assert store.read(10) == [(last, b"c")]
    assert store.is_pending(last)
    store.commit("me", [last], {}, {}, {})
    assert not store.is_pending(last)


def test_reader_follows_writes_and_deletions(store, connect):
    reader = connect()
    store.commit("me", [], {"a": b"1", "b": b"2", 'it\'s "ü"': b"3"}, {}, {})
    first = reader.changes(None)
    assert first.complete
    assert first.records == {"a": b"1", "b": b"2", 'it\'s "ü"': b"3"}
    store.commit("me", [], {"a": None}, {}, {})
    version = store.commit("me", [], {"b": b"4"}, {}, {})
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
    versions = [store.commit("me", [], {str(n): b"x"}, {}, {}) for n in range(5)]
    for since in (versions[0], versions[-1] + 100):
        changes = store.changes(since)
        assert changes.complete
        assert len(changes.records) == 5


def test_blobs_come_and_go(store):
    store.commit("me", [], {}, {"a": b"jpeg", "b": b"other"}, {})
    store.commit("me", [], {}, {"b": None}, {})
    assert store.blobs(["a", "b", "c"]) == [b"jpeg", None, None]


def test_write_from_a_lost_lease_changes_nothing(store, connect):
    standby, entry = connect(), store.append([b"a"])
    assert not standby.lease("standby", 60)
    assert store.lease("me", 0.05)
    wait_for(lambda: standby.lease("standby", 60))
    with pytest.raises(LeaseLostError):
        store.commit("me", [entry], {"a": b"1"}, {"a": b"1"}, {})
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


def test_events_come_in_order_and_can_be_erased(store):
    store.commit("me", [], {}, {}, {1: b"a", 2: b"b", 10: b"c"})
    store.commit("me", [], {}, {}, {2: None, 11: None})
    assert store.events(0, 10) == [(1, b"a"), (10, b"c")]
    assert store.events(1, 1) == [(10, b"c")]


def test_notes_expire_and_keep_to_their_topic(store):
    store.post("one", {"a": b"1", "b": b"2", "c": b"3"}, 60)
    store.post("one", {"b": None}, 60)
    store.post("one", {"brief": b"4"}, 0.05)
    store.post("two", {"a": b"5"}, 60)
    wait_for(lambda: store.notes("one") == {"a": b"1", "c": b"3"})
    assert store.notes("one", ["c", "d"]) == {"c": b"3"}
    assert store.notes("one", []) == {}


def test_leases_of_different_names_are_apart(store):
    assert store.lease("other", 60, "adapt")
    assert not store.lease("me", 60, "adapt")
    assert store.lease("me", 60)
    assert abs(store.time() - time.time()) < 60


@pytest.mark.parametrize("seed", range(3))
def test_any_reader_converges_on_what_was_written(store, seed):
    dice, truth, readers = random.Random(seed), {}, [[None, {}] for _ in range(3)]
    for _ in range(150):
        writes = {str(dice.randrange(20)): dice.choice([None, dice.randbytes(5)]) for _ in range(3)}
        store.commit("me", [], writes, {}, {})
        truth = {key: value for key, value in (truth | writes).items() if value}
        reader = dice.choice(readers)
        changes = store.changes(reader[0])
        records = changes.records if changes.complete else reader[1] | changes.records
        reader[:] = changes.version, {key: value for key, value in records.items() if value}
        assert reader[1] == truth


def test_redis_that_can_lose_data_is_reported(tmp_path, redis_server):
    store, admin = open_store(tmp_path, redis_server.url), redis_server.admin()
    assert store.risks() == []
    admin.config_set("maxmemory-policy", "allkeys-lru", "appendonly", "no", "save", "")
    assert [risk.split()[1] for risk in store.risks()] == ["evict", "nothing"]


def test_redis_over_tls_with_a_user_confined_to_our_keys(tmp_path):
    public, key = certificate(tmp_path)
    port = free_port()
    tls = f"--tls-port {port} --tls-cert-file {public} --tls-key-file {key} --tls-auth-clients no"
    with RedisServer(tmp_path, *tls.split()) as server:
        rules = "on", ">pw", "~streamreid:*", "+@all", "-@dangerous", "+info"
        server.admin().execute_command("ACL", "SETUSER", "worker", *rules)
        store = open_store(tmp_path, f"rediss://worker:pw@127.0.0.1:{port}/0?ssl_ca_certs={public}")
        assert store.lease("me", 60)
        store.commit("me", [store.append([b"a"])], {"a": b"1"}, {"a": b"2"}, {1: b"3"})
        assert (store.changes(None).records, store.risks()) == ({"a": b"1"}, [])
        with pytest.raises(StoreError, match="certificate"):
            open_store(tmp_path, f"rediss://worker:pw@127.0.0.1:{port}/0")


def test_confined_user_is_warned_of_eviction_or_that_it_cannot_be_checked(tmp_path, redis_server):
    admin = redis_server.admin()
    admin.config_set("maxmemory-policy", "allkeys-lru", "appendonly", "no")
    admin.execute_command("ACL SETUSER worker on >pw ~streamreid:* +@all -@dangerous")
    store = open_store(tmp_path, f"redis://worker:pw@127.0.0.1:{redis_server.port}/0")
    assert ["+info" in risk for risk in store.risks()] == [True]
    admin.execute_command("ACL SETUSER worker +info")
    assert [risk.split("; ")[1] for risk in store.risks()] == [
        "set maxmemory-policy noeviction",
        "set appendonly yes",
    ]


def test_redis_cluster_is_refused_at_start(tmp_path):
    options = "--cluster-enabled", "yes", "--cluster-port", str(free_port())
    with RedisServer(tmp_path, *options) as server:
        with pytest.raises(StoreError, match="cluster mode"):
            open_store(tmp_path, server.url)
        server.admin().execute_command("CLUSTER ADDSLOTSRANGE 0 16383")
        wait_for(lambda: "ok" in str(server.admin().execute_command("CLUSTER INFO")))
        with pytest.raises(StoreError, match="cluster mode"):
            open_store(tmp_path, server.url)
