"""The shared store: Redis 7+ or Valkey."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import quote, unquote

import redis
from redis.backoff import NoBackoff
from redis.exceptions import AskError, ClusterCrossSlotError, ClusterDownError
from redis.retry import Retry

from streamreid.core.errors import (
    LeaseLostError,
    StoreDownError,
    StoreError,
    StoreFullError,
    first_line,
)
from streamreid.store.interface import JOURNAL_COMMITS, LINKER, Changes, Events, Writes

LOG, RECORDS, BLOBS, JOURNAL, VERSION, LEASE, EVENTS = KEYS = [
    f"streamreid:{name}"
    for name in ("log", "records", "blobs", "journal", "version", f"lease:{LINKER}", "alerts")
]
CLUSTER_ERRORS = (AskError, ClusterCrossSlotError, ClusterDownError)
# A server that is out of memory refuses a script with the first header, and runs one with the
# second; neither stops halfway. A commit only moves data out of the log, or deletes it.
NEEDS_ROOM = "#!lua"
ESSENTIAL = "#!lua flags=allow-oom"
APPEND = """
local id = false
for _, entry in ipairs(ARGV) do id = redis.call('XADD', KEYS[1], '*', 'entry', entry) end
return id
"""
POST = """
for i = 2, #KEYS do
  local name, value = ARGV[2 * i - 2], ARGV[2 * i - 1]
  if value == '' then
    redis.call('DEL', KEYS[i])
    redis.call('SREM', KEYS[1], name)
  else
    redis.call('SET', KEYS[i], value, 'PX', ARGV[1])
    redis.call('SADD', KEYS[1], name)
  end
end
redis.call('PEXPIRE', KEYS[1], ARGV[1], 'NX')
redis.call('PEXPIRE', KEYS[1], ARGV[1], 'GT')
"""
COMMIT = """
if redis.call('GET', KEYS[6]) ~= ARGV[1] then return -1 end
for _, id in ipairs(cjson.decode(ARGV[2])) do redis.call('XDEL', KEYS[1], id) end
for i = 5, #ARGV, 3 do
  local key, name, value = KEYS[tonumber(ARGV[i])], ARGV[i + 1], ARGV[i + 2]
  if key == KEYS[7] then
    if value == '' then redis.call('XDEL', key, name .. '-0')
    else redis.call('XADD', key, name .. '-0', 'json', value) end
  elseif value == '' then redis.call('HDEL', key, name)
  else redis.call('HSET', key, name, value) end
end
local version = redis.call('INCR', KEYS[5])
redis.call('XADD', KEYS[4], 'MAXLEN', ARGV[4], string.format('%d-0', version), 'keys', ARGV[3])
return version
"""
TAKE_LEASE = """
local owner = redis.call('GET', KEYS[1])
if owner and owner ~= ARGV[1] then return 0 end
if ARGV[2] == '0' then redis.call('DEL', KEYS[1])
else redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2]) end
return 1
"""


class RedisStore:
    """A `Store` on one Redis server."""

    def __init__(self, url: str, may_be_down: bool = False) -> None:
        scheme, _, rest = url.rpartition("://")
        login, at, location = rest.rpartition("@")
        self.label = f"Redis at {location.partition('?')[0]}"
        login = ":".join(quote(unquote(part), safe="") for part in login.split(":", 1))
        try:
            self._redis: Any = redis.Redis.from_url(
                f"{scheme}://{login}{at}{location}",
                socket_timeout=10,
                socket_connect_timeout=3,
                retry=Retry(NoBackoff(), 1),
            )
        except ValueError:
            raise StoreError("redis: expected a URL like redis://:password@host:6379/0") from None
        self._append = self._redis.register_script(NEEDS_ROOM + APPEND)
        self._append_essential = self._redis.register_script(ESSENTIAL + APPEND)
        self._commit = self._redis.register_script(ESSENTIAL + COMMIT)
        self._post = self._redis.register_script(ESSENTIAL + POST)
        self._take_lease = self._redis.register_script(ESSENTIAL + TAKE_LEASE)
        try:
            with self._reaching():
                self._redis.exists(*KEYS)  # a cluster refuses this, as it would every commit
        except StoreDownError:
            if not may_be_down:
                raise

    def append(self, entries: Sequence[bytes], essential: bool = False) -> str:
        script = self._append_essential if essential else self._append
        with self._reaching():
            return str(script([LOG], entries).decode())

    def require_room(self) -> None:
        with self._reaching():
            self._append([LOG], [])

    def read(self, limit: int) -> list[tuple[str, bytes]]:
        with self._reaching():
            rows = self._redis.xrange(LOG, count=limit)
        return [(entry_id.decode(), fields.get(b"entry", b"")) for entry_id, fields in rows]

    def is_pending(self, entry_id: str) -> bool:
        with self._reaching():
            return bool(self._redis.xrange(LOG, entry_id, entry_id))

    def backlog(self) -> int:
        with self._reaching():
            return int(self._redis.xlen(LOG))

    def commit(
        self, owner: str, consumed: Sequence[str], records: Writes, blobs: Writes, events: Events
    ) -> int:
        arguments: list[bytes | str | int] = [
            owner,
            json.dumps(consumed),
            json.dumps(list(records)),
            JOURNAL_COMMITS,
        ]
        for name, writes in ((EVENTS, events), (RECORDS, records), (BLOBS, blobs)):
            for key, value in writes.items():
                arguments += KEYS.index(name) + 1, key, value or b""
        with self._reaching():
            version = int(self._commit(KEYS, arguments))
        if version < 0:
            raise LeaseLostError("the linker's lease has run out")
        return version

    def changes(self, since: int | None) -> Changes:
        with self._reaching():
            version = int(self._redis.get(VERSION) or 0)
            if since == version:
                return Changes(version, {}, False)
            if since is not None:
                commits = self._redis.xrange(JOURNAL, since + 1, version)
                if len(commits) == version - since:
                    keys = list(
                        {key for _, fields in commits for key in json.loads(fields[b"keys"])}
                    )
                    values = self._redis.hmget(RECORDS, keys) if keys else []
                    return Changes(version, dict(zip(keys, values, strict=True)), False)
            # Commits made during the scan come again with the next call.
            records = self._redis.hscan_iter(RECORDS, count=5000)
            return Changes(version, {key.decode(): value for key, value in records}, True)

    def blobs(self, keys: Sequence[str]) -> list[bytes | None]:
        with self._reaching():
            return list(self._redis.hmget(BLOBS, keys)) if keys else []

    def blob_keys(self) -> list[str]:
        with self._reaching():
            return [key.decode() for key in self._redis.hkeys(BLOBS)]

    def events(self, after: int, limit: int) -> list[tuple[int, bytes]]:
        with self._reaching():
            rows = self._redis.xrange(EVENTS, after + 1, count=limit)
        return [(int(number.partition(b"-")[0]), fields[b"json"]) for number, fields in rows]

    def post(self, topic: str, notes: Writes, seconds: float) -> None:
        index = f"streamreid:notes:{topic}"
        keys = [index, *(f"{index}:{name}" for name in notes)]
        pairs = [item for name, value in notes.items() for item in (name, value or b"")]
        with self._reaching():
            self._post(keys, [round(seconds * 1000), *pairs])

    def notes(self, topic: str, names: Sequence[str] | None = None) -> dict[str, bytes]:
        index = f"streamreid:notes:{topic}"
        with self._reaching():
            if names is None:
                names = [name.decode() for name in self._redis.smembers(index)]
            values = self._redis.mget([f"{index}:{name}" for name in names]) if names else []
        return {name: value for name, value in zip(names, values, strict=True) if value is not None}

    def lease(self, owner: str, seconds: float, name: str = LINKER) -> bool:
        with self._reaching():
            key = f"streamreid:lease:{name}"
            return bool(self._take_lease([key], [owner, round(seconds * 1000)]))

    def release(self, owner: str, name: str = LINKER) -> None:
        self.lease(owner, 0, name)

    def time(self) -> float:
        with self._reaching():
            seconds, microseconds = self._redis.time()
        return float(seconds + microseconds / 1e6)

    def scrub(self) -> None:
        """Rewriting Redis's files is its owner's to schedule: it may hold other data too."""

    def risks(self) -> list[str]:
        found = []
        with self._reaching():
            try:
                info = self._redis.info()
            except redis.ResponseError:
                return ["may evict or lose the gallery; allow this user +info, so that we can tell"]
            if info.get("maxmemory_policy") != "noeviction":
                found.append("may evict the gallery; set maxmemory-policy noeviction")
            if not info.get("aof_enabled"):
                loss = "loses what came after its last snapshot"
                with suppress(redis.ResponseError):  # few users may read the settings
                    if not self._redis.config_get("save").get("save"):
                        loss = "keeps nothing on disk"
                found.append(f"{loss}; set appendonly yes")
            if info.get("role") == "slave":
                found.append("is a replica, and takes no writes; give its primary's address")
        return found

    def close(self) -> None:
        self._redis.close()

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except CLUSTER_ERRORS:
            raise StoreError(
                f"{self.label}: is in cluster mode, which is not supported; give a single server"
            ) from None
        except redis.OutOfMemoryError:
            raise StoreFullError(f"{self.label}: its memory is full (maxmemory)") from None
        except redis.RedisError as error:
            if re.search("No space left|unable to persist", str(error)):
                raise StoreFullError(f"{self.label}: its disk is full, or failing") from None
            failure = StoreDownError if _may_pass(error) else StoreError
            raise failure(f"{self.label}: {first_line(error).rstrip('.')}") from None


def _may_pass(error: redis.RedisError) -> bool:
    """The library reports a wrong password or certificate as a failed connection too."""
    refused = isinstance(error, redis.AuthenticationError) or "certificate" in str(error)
    return isinstance(error, redis.ConnectionError | redis.TimeoutError) and not refused
