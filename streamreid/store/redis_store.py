"""The shared store: Redis 7+ or Valkey."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote, unquote

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from streamreid.errors import LeaseLostError, StoreError, first_line
from streamreid.store.interface import JOURNAL_COMMITS, Changes, Writes

LOG, RECORDS, BLOBS, JOURNAL, VERSION, LEASE = KEYS = [
    f"streamreid:{name}" for name in ("log", "records", "blobs", "journal", "version", "lease")
]
# The first line makes a server that is out of memory refuse the script whole, not halfway.
COMMIT = """#!lua
if redis.call('GET', KEYS[6]) ~= ARGV[1] then return -1 end
for _, id in ipairs(cjson.decode(ARGV[2])) do redis.call('XDEL', KEYS[1], id) end
for i = 5, #ARGV, 3 do
  local hash = KEYS[tonumber(ARGV[i])]
  if ARGV[i + 2] == '' then redis.call('HDEL', hash, ARGV[i + 1])
  else redis.call('HSET', hash, ARGV[i + 1], ARGV[i + 2]) end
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
    def __init__(self, url: str) -> None:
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
        self._commit = self._redis.register_script(COMMIT)
        self._take_lease = self._redis.register_script(TAKE_LEASE)
        with self._reaching():
            self._redis.ping()

    def append(self, entries: Sequence[bytes]) -> str:
        with self._reaching(), self._redis.pipeline() as pipeline:
            for entry in entries:
                pipeline.xadd(LOG, {"entry": entry})
            return str(pipeline.execute()[-1].decode())

    def read(self, limit: int) -> list[tuple[str, bytes]]:
        with self._reaching():
            rows = self._redis.xrange(LOG, count=limit)
        return [(entry_id.decode(), fields[b"entry"]) for entry_id, fields in rows]

    def is_pending(self, entry_id: str) -> bool:
        with self._reaching():
            return bool(self._redis.xrange(LOG, entry_id, entry_id))

    def commit(self, owner: str, consumed: Sequence[str], records: Writes, blobs: Writes) -> int:
        arguments: list[bytes | str | int] = [
            owner,
            json.dumps(consumed),
            json.dumps(list(records)),
            JOURNAL_COMMITS,
        ]
        for name, writes in ((RECORDS, records), (BLOBS, blobs)):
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

    def lease(self, owner: str, seconds: float) -> bool:
        with self._reaching():
            return bool(self._take_lease([LEASE], [owner, round(seconds * 1000)]))

    def release(self, owner: str) -> None:
        self.lease(owner, 0)

    def close(self) -> None:
        self._redis.close()

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except redis.RedisError as error:
            raise StoreError(f"{self.label}: {first_line(error).rstrip('.')}") from None
