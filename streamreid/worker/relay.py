"""A live worker's dealings with the store, on threads, so that no camera waits for them."""

import logging
import queue
import threading
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace

from streamreid.core.errors import StoreError
from streamreid.gallery.entries import Finish, Update
from streamreid.gallery.records import encode
from streamreid.status import PREVIEW_LIFE_S, PREVIEWS, VIEWERS, CameraStatus, post_statuses
from streamreid.worker.camera_leases import CameraLeases
from streamreid.worker.publisher import Publisher

IDLE_S = 0.25
POST_EVERY_S = 1.0
STALLED_S = 15.0  # with no word from the worker's loop
STANDING_BY = "standing by: another worker is running it"
log = logging.getLogger(__name__)

Preview = Callable[[], bytes | None]  # a JPEG, if there is a new picture


class Relay:
    """Sends updates, and posts the statuses and previews of the cameras that this worker holds."""

    def __init__(self, publisher: Publisher, cameras: Collection[str]) -> None:
        self._publisher = publisher
        self._store = publisher.linker.gallery.store
        self._queue: queue.SimpleQueue[tuple[float, list[Update]] | None] = queue.SimpleQueue()
        self._leases = CameraLeases(self._store)
        self._statuses: list[CameraStatus] = []
        self._previews: Mapping[str, Preview] = dict.fromkeys(cameras, lambda: None)
        self._posted: set[str] = set()
        self._posted_at = 0.0
        self._shown_at = time.monotonic()
        self._link_s = 0.0
        self._failure: BaseException | None = None
        self._stop = threading.Event()
        self._post_if_connected()
        # Two threads, so that a busy linker does not make the cameras seem to have no worker.
        self._threads = [threading.Thread(target=t, daemon=True) for t in (self._run, self._report)]
        for thread in self._threads:
            thread.start()

    def holds(self, camera: str) -> bool:
        """Whether this worker is the one to analyse the camera."""
        return camera in self._leases.held

    def send(self, updates: list[Update]) -> None:
        """Never waits. Raises whatever has stopped one of the threads."""
        if self._failure:
            raise self._failure
        if updates:
            self._queue.put((time.monotonic(), updates))

    def show(
        self, statuses: list[CameraStatus], previews: Mapping[str, Preview]
    ) -> list[CameraStatus]:
        """Call often, with every camera. Returns the statuses, with those that stand by marked."""
        self._statuses = statuses
        self._previews = previews
        self._shown_at = time.monotonic()
        others = self._leases.standing_by
        return [replace(s, problem=STANDING_BY) if s.name in others else s for s in statuses]

    def finish(self) -> None:
        """Send what is left, and take this worker's cameras off the list."""
        self._queue.put(None)
        self._stop.set()
        for thread in self._threads:
            thread.join()
        cameras = sorted(self._leases.held)
        with suppress(StoreError):
            self._withdraw()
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
                going = None not in batches
                sent = [batch for batch in batches if batch]
                self._publisher.send([update for _, updates in sent for update in updates])
                self._link_s = time.monotonic() - sent[0][0] if sent else self._link_s
        except BaseException as error:
            self._failure = error

    def _report(self) -> None:
        try:
            stalled = False
            while not self._stop.wait(IDLE_S):
                was_stalled = stalled
                stalled = time.monotonic() - self._shown_at > STALLED_S
                if not stalled:
                    self._post_if_connected()
                elif not was_stalled:
                    log.error("The worker has stalled; its cameras are offline until it goes on")
                    with suppress(StoreError):
                        self._withdraw()
        except BaseException as error:
            self._failure = error

    def _withdraw(self) -> None:
        post_statuses(self._store, dict.fromkeys(self._leases.held))
        self._leases.renew(())

    def _post_if_connected(self) -> None:
        previews = self._previews
        if self._publisher.connected:
            with suppress(StoreError):  # the next send finds out, and says so
                self._post(previews)
                return
        self._leases.assume(previews)

    def _post(self, previews: Mapping[str, Preview]) -> None:
        if time.monotonic() - self._posted_at >= POST_EVERY_S:
            self._posted_at = time.monotonic()
            self._leases.renew(previews)
            statuses = {
                s.name: replace(s, waiting=self._publisher.waiting, link_s=self._link_s)
                for s in self._statuses
                if self.holds(s.name)
            }
            removed = self._posted - previews.keys()
            self._posted = set(statuses)
            post_statuses(self._store, dict.fromkeys(removed) | statuses)
            if removed:
                self._store.append([encode(Finish(tuple(removed)))], essential=True)
        viewed = self._store.notes(VIEWERS, list(previews))
        if jpegs := {name: jpeg for name in viewed if (jpeg := previews[name]())}:
            self._store.post(PREVIEWS, jpegs, PREVIEW_LIFE_S)
