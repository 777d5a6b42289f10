"""Delivering events at least once, in order. Each receiver has a thread, a cursor and a lease."""

import json
import logging
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from streamreid.config import Delivery
from streamreid.core.errors import StoreError
from streamreid.gallery.entries import Problem
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.records import encode
from streamreid.store import Store

if TYPE_CHECKING:
    from streamreid.alerts.receivers import Receiver

CURSORS = "cursor"
CURSOR_LIFE_S = 10 * 365 * 86400.0
SERVED = "served"
SERVED_LIFE_S = 120.0
POLL_S = 0.1
FIRST_RETRY_S = 0.5
LAST_RETRY_S = 30.0
LEASE_S = 20.0  # longer than a send can take
LAST_CHANCE_S = 10.0
log = logging.getLogger(__name__)


@contextmanager
def deliveries(gallery: Gallery, settings: Delivery) -> Iterator[None]:
    """A receiver that is new to the gallery gets the events from now on."""
    if not (settings.webhooks or settings.mqtt):
        yield
        return
    from streamreid.alerts.receivers import MqttReceiver, WebhookReceiver

    receivers: list[Receiver] = [*map(WebhookReceiver, settings.webhooks)]
    receivers += [MqttReceiver(settings.mqtt)] if settings.mqtt else []
    store = gallery.store
    stop = threading.Event()
    new = {receiver.id for receiver in receivers} - store.notes(CURSORS).keys()
    store.post(CURSORS, dict.fromkeys(new, b"%d" % (gallery.head.next_event - 1)), CURSOR_LIFE_S)
    dispatchers = [AlertDispatcher(store, receiver, stop) for receiver in receivers]
    for dispatcher in dispatchers:
        dispatcher.start()
    try:
        yield
    finally:
        stop.set()
        for dispatcher in dispatchers:
            dispatcher.join(LAST_CHANCE_S)


def undelivered(gallery: Gallery) -> int:
    """How far the slowest receiver is behind, of those that some process is serving."""
    cursors = gallery.store.notes(CURSORS, list(gallery.store.notes(SERVED)))
    return max(
        (gallery.head.next_event - 1 - int(cursor) for cursor in cursors.values()), default=0
    )


class AlertDispatcher(threading.Thread):
    """Serves one receiver.

    The stored cursor passes a refused event only when a later one is taken. So a receiver that
    refuses everything, as one with the wrong secret may, gets them all after a restart.
    """

    def __init__(self, store: Store, receiver: "Receiver", stop: threading.Event) -> None:
        super().__init__(name=receiver.label, daemon=True)
        self._store = store
        self._receiver = receiver
        self._stopping = stop
        self._owner = uuid.uuid4().hex
        self._lease = f"deliver:{receiver.id}"
        self._last_refused = 0

    def run(self) -> None:
        from streamreid.alerts.receivers import UndeliveredError

        label = self._receiver.label
        retry_s = 0.0
        last = False
        while not last:
            last = self._stopping.wait(retry_s or POLL_S)
            try:
                self._deliver()
                if retry_s:
                    log.info("The %s has caught up", label)
                retry_s = 0.0
            except UndeliveredError as error:
                if not retry_s:
                    log.warning("The %s is not taking alerts (%s); they will wait", label, error)
                retry_s = min(max(2 * retry_s, FIRST_RETRY_S), LAST_RETRY_S)
            except StoreError:  # whoever writes to the store says so
                self._stopping.wait(FIRST_RETRY_S)
        self._receiver.close()

    def _deliver(self) -> None:
        from streamreid.alerts.receivers import RefusedError

        store = self._store
        name = self._receiver.id
        if not self._next():
            return
        store.post(SERVED, {name: b"1"}, SERVED_LIFE_S)
        try:
            # The cursor is read under the lease, as another process may just have moved it.
            while store.lease(self._owner, LEASE_S, self._lease) and (event := self._next()):
                number, body = event
                try:
                    self._receiver.send(body)
                except RefusedError as error:
                    self._report_refusal(json.loads(body), str(error))
                    self._last_refused = number
                else:
                    store.post(CURSORS, {name: b"%d" % number}, CURSOR_LIFE_S)
        finally:
            store.release(self._owner, self._lease)

    def _report_refusal(self, event: dict[str, str], reason: str) -> None:
        label = self._receiver.label
        log.error(
            "The %s refused event %s (%s); later ones go on", label, event["event_id"], reason
        )
        if event["kind"] != "system":  # or each refusal would cause another
            problem = Problem(f"the {label} refused an alert ({reason})")
            self._store.append([encode(problem)], essential=True)

    def _next(self) -> tuple[int, bytes] | None:
        name = self._receiver.id
        cursor = int(self._store.notes(CURSORS, [name]).get(name, 0))
        return next(iter(self._store.events(max(cursor, self._last_refused), 1)), None)
