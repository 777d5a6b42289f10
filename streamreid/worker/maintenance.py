"""A live worker's slow jobs, on a thread: changing model, embedding again, and adapting."""

import logging
import os
import queue
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Iterable

from streamreid.appearance.encoder import Encoder
from streamreid.config import Config
from streamreid.core.environment import give_back_memory
from streamreid.core.errors import ModelError, StoreError, StreamReidError
from streamreid.gallery.entries import Embedded, Problem
from streamreid.gallery.records import EmbeddingSpace, encode
from streamreid.linking.linker import Linker
from streamreid.models.reembedding import Reembedder
from streamreid.models.selection import Models

POLL_S = 0.5
RETRY_S = 10.0
RESCAN_S = 60.0
ADAPT_POLL_S = 60.0
TRIM_EVERY_S = 10.0
REST_PER_WORK = 4  # old tracklets take a fifth of a core
log = logging.getLogger(__name__)


class Maintenance:
    """`ready` gets each new model, compiled, for the worker to change over to."""

    def __init__(
        self,
        config: Config,
        linker: Linker,
        encoder: Encoder,
        space: EmbeddingSpace,
    ) -> None:
        self.ready: queue.SimpleQueue[tuple[Encoder, EmbeddingSpace]] = queue.SimpleQueue()
        self._config = config
        self._linker = linker
        self._gallery = linker.gallery
        self._models = Models(config, self._gallery)
        self._space = space
        self._reembedder = Reembedder(self._gallery, encoder, space)
        self._backlog: Iterable[Embedded] = ()
        self._scan_at = self._adapt_at = self._follow_at = 0.0
        self._adapting: subprocess.Popen[bytes] | None = None
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="maintenance", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Stop the thread, and any adaptation that it started."""
        self._stop.set()
        self._thread.join()
        if self._adapting:
            self._adapting.terminate()
            self._adapting.wait()

    def _run(self) -> None:
        rest_s = 0.0
        trimmed_at = time.monotonic()
        while not self._stop.wait(rest_s):
            if time.monotonic() - trimmed_at > TRIM_EVERY_S:
                trimmed_at = time.monotonic()
                give_back_memory()
            try:
                self._follow_promotions()
                self._send(self._reembedder.watches())
                self._adapt_when_due()
                rest_s = self._embed_some()
            except StoreError:  # the relay says so
                rest_s = RETRY_S
            except (StreamReidError, OSError) as error:
                log.warning("%s; trying again", error)
                rest_s = RETRY_S

    def _follow_promotions(self) -> None:
        if time.monotonic() < self._follow_at:
            return
        version = self._gallery.version
        changed = self._gallery.choice and self._models.current.space_id != self._space.id
        if changed and None not in (version, self._gallery.version):
            try:
                encoder, space = self._models.open()
                encoder.warm_up()
            except ModelError as error:  # its watches still need describing in its own space
                self._follow_at = time.monotonic() + RESCAN_S
                problem = f"A worker cannot change to the gallery's model: {error}"
                log.warning("%s", problem)
                self._gallery.store.append([encode(Problem(problem))])
                return
            self._reembedder = Reembedder(self._gallery, encoder, space)
            self._send(self._reembedder.watches())
            window_s = self._config.policy(self._gallery.policy).window_s
            self._send(self._reembedder.tracklets(window_s))
            self.ready.put((encoder, space))
            self._space = space
            self._backlog = ()
            self._scan_at = time.monotonic() + 2
            log.info("Changing over to model %s", space.id)

    def _embed_some(self) -> float:
        """Returns how long to rest."""
        started = time.monotonic()
        if entry := next(iter(self._backlog), None):
            self._send([entry])
            return REST_PER_WORK * (time.monotonic() - started)
        if self._linker.leading and started >= self._scan_at:
            self._backlog = self._reembedder.tracklets()
            self._scan_at = started + RESCAN_S
        return POLL_S

    def _send(self, entries: Iterable[Embedded]) -> None:
        for entry in entries:
            self._gallery.store.append([encode(entry)])

    def _adapt_when_due(self) -> None:
        every = self._config.adapt.every
        now = time.monotonic()
        if not every or now < self._adapt_at or (self._adapting and self._adapting.poll() is None):
            return
        self._adapt_at = now + min(every, ADAPT_POLL_S)
        # The lease is never renewed, so one worker gets it once in each period, restarts or not.
        if self._gallery.store.lease(uuid.uuid4().hex, every, "adapt"):
            self._adapting = _start_adapting(self._config)


def _start_adapting(config: Config) -> subprocess.Popen[bytes]:
    """It gets only the processor time that the cameras leave."""
    settings = config.model_dump_json(
        exclude={"cameras", "redis", "alerts", "server"}, exclude_unset=True
    )
    process = subprocess.Popen(
        [sys.executable, "-m", "streamreid", "adapt", "--unattended"],
        stdin=subprocess.PIPE,
        stdout=sys.__stderr__,
        env=os.environ | {"STREAMREID_REDIS": config.redis_url or ""},
    )
    assert process.stdin
    with process.stdin as pipe:
        pipe.write(settings.encode())
    return process
