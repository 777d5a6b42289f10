"""A live worker's dealings with the store, on threads, so that no camera waits for them."""

import queue
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

from streamreid.core.errors import StoreError
from streamreid.gallery.entries import Finish, Update
from streamreid.gallery.records import encode
from streamreid.status import PREVIEW_LIFE_S, PREVIEWS, VIEWERS, CameraStatus, post_statuses
from streamreid.worker.publisher import Publisher

IDLE_S, POST_EVERY_S = 0.25, 1.0

Preview = Callable[[], bytes | None]  # a JPEG, if there is a new picture


class Relay:
    def __init__(self, publisher: Publisher) -> None:
        self._publisher, self._store = publisher, publisher.linker.gallery.store
        self._queue: queue.SimpleQueue[tuple[float, list[Update]] | None] = queue.SimpleQueue()
        self._statuses: list[CameraStatus] = []
        self._previews: Mapping[str, Preview] = {}
        self._posted: set[str] = set()
        self._posted_at = self._link_s = 0.0
        self._failure: BaseException | None = None
        self._stop = threading.Event()
        # Two threads, so that a busy linker does not make the cameras seem to have no worker.
        self._threads = [threading.Thread(target=t, daemon=True) for t in (self._run, self._report)]
        for thread in self._threads:
            thread.start()

    def send(self, updates: list[Update]) -> None:
        if self._failure:
            raise self._failure
        if updates:
            self._queue.put((time.monotonic(), updates))

    def show(self, statuses: list[CameraStatus], previews: Mapping[str, Preview]) -> None:
        self._statuses, self._previews = statuses, previews

    def finish(self, cameras: list[str]) -> None:
        self._queue.put(None)
        self._stop.set()
        for thread in self._threads:
            thread.join()
        with suppress(StoreError):
            post_statuses(self._store, dict.fromkeys(cameras))
        self._publisher.finish(cameras)

    def _run(self) -> None:
        try:
            going = True
            while going:
                batches = []
                with suppress(queue.Empty):
                    batches.append(self._queue.get(timeout=IDLE_S))
                    while True:
                        batches.append(self._queue.get_nowait())
                going, sent = None not in batches, [batch for batch in batches if batch]
                self._publisher.send([update for _, updates in sent for update in updates])
                self._link_s = time.monotonic() - sent[0][0] if sent else self._link_s
        except BaseException as error:
            self._failure = error

    def _report(self) -> None:
        try:
            while not self._stop.wait(IDLE_S):
                if self._publisher.connected:
                    with suppress(StoreError):  # the next send finds out, and says so
                        self._post()
        except BaseException as error:
            self._failure = error

    def _post(self) -> None:
        if time.monotonic() - self._posted_at >= POST_EVERY_S:
            self._posted_at, waiting = time.monotonic(), self._publisher.waiting
            statuses = {
                s.name: replace(s, waiting=waiting, link_s=self._link_s) for s in self._statuses
            }
            removed, self._posted = self._posted - statuses.keys(), set(statuses)
            post_statuses(self._store, dict.fromkeys(removed) | statuses)
            if removed:
                self._store.append([encode(Finish(tuple(removed)))])
        previews = self._previews
        viewed = self._store.notes(VIEWERS, list(previews))
        if jpegs := {name: jpeg for name in viewed if (jpeg := previews[name]())}:
            self._store.post(PREVIEWS, jpegs, PREVIEW_LIFE_S)
