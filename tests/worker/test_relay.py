"""Which worker runs a camera, and what the others can tell of it."""

import threading
import time
from contextlib import contextmanager

from streamreid.alerts import faults
from streamreid.gallery.entries import Begin
from streamreid.gallery.gallery import Gallery
from streamreid.linking.linker import Linker
from streamreid.status import CameraStatus, read_statuses
from streamreid.store import open_store
from streamreid.worker import relay as relaying
from streamreid.worker.publisher import Publisher
from streamreid.worker.relay import Relay
from tests.linking.world import SPACE
from tests.servers import wait_for


@contextmanager
def worker(folder, url, frames):
    """A relay, and an event that keeps its worker's loop going."""
    relay = Relay(Publisher(Linker(Gallery(open_store(folder, url))), Begin(SPACE)), ["hall"])
    going = threading.Event()
    stop = threading.Event()

    def loop():
        while going.wait() and not stop.is_set():
            relay.show([CameraStatus("hall", frames, 1, 0, 5.0, 0)], {"hall": lambda: None})
            time.sleep(0.05)

    going.set()
    threading.Thread(target=loop, daemon=True).start()
    try:
        yield relay, going
    finally:
        stop.set()
        going.set()
        relay.finish()


def states(gallery):
    gallery.refresh()
    return [(alert.kind, alert.state) for alert in gallery.alerts.values()]


def test_stalled_worker_is_offline_with_an_alert_until_it_goes_on(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(relaying, "STALLED_S", 2.0)
    monkeypatch.setattr(faults, "PATIENCE_S", 2.0)
    gallery = Gallery(open_store(tmp_path))
    with worker(tmp_path, None, 1) as (_, going):
        wait_for(lambda: gallery.refresh() and gallery.cameras)
        going.clear()
        wait_for(lambda: states(gallery) == [("offline", "open")])
        assert read_statuses(gallery.store) == {}
        going.set()
        wait_for(lambda: states(gallery) == [("offline", "resolved")])
    assert "has stalled" in caplog.text


def test_second_worker_stands_by_until_the_first_stalls(tmp_path, store_url, monkeypatch):
    def posted():
        return [status.frames for status in read_statuses(store).values()]

    monkeypatch.setattr(relaying, "STALLED_S", 2.0)
    store = open_store(tmp_path, store_url)
    with worker(tmp_path, store_url, 1) as (first, going):
        wait_for(posted)
        with worker(tmp_path, store_url, 2) as (passing, _):
            assert (first.holds("hall"), passing.holds("hall")) == (True, False)
        assert posted() == [1]  # one that only stood by takes nothing with it
        with worker(tmp_path, store_url, 3) as (second, _):
            going.clear()
            wait_for(lambda: posted() == [3])
            assert (first.holds("hall"), second.holds("hall")) == (False, True)
