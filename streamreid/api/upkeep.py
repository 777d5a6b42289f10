"""What a long-lived session does between requests."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from streamreid.alerts.dispatcher import deliveries
from streamreid.api.session import Session
from streamreid.core.errors import StreamReidError
from streamreid.worker.clock import Clock

HOUSEKEEPING_EVERY_S = 1.0
log = logging.getLogger(__name__)


@contextmanager
def upkeep(session: Session) -> Iterator[None]:
    """Deliver alerts and keep house, on threads of their own, until the block ends."""
    with session.reading() as gallery:
        session.shared.index.catch_up()
    stop = threading.Event()
    thread = threading.Thread(target=_keep_house, args=(session, stop), daemon=True)
    with deliveries(gallery, session.config.alerts):
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()


def _keep_house(session: Session, stop: threading.Event) -> None:
    """Keep searches quick; and while no worker runs, see to expiry and to cameras' alerts."""
    clock = Clock(session.store)
    problem = ""
    while True:
        try:
            clock.synchronise()
            session.stand_in(clock.now(), clock.trusted)
            _, space = session.shared.encoder()
            with session.reading() as gallery:
                session.shared.index.catch_up()
                if site := gallery.sites.get(space.id):
                    session.shared.index.prepare(site)
            problem = ""
        except StreamReidError as error:
            if problem != (problem := str(error)):
                log.warning("%s", problem)
        if stop.wait(HOUSEKEEPING_EVERY_S):
            return
