"""A live run on a thread."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from streamreid import run
from streamreid.gallery.gallery import Gallery
from streamreid.store import open_store
from tests.servers import wait_for


def stored(config):
    gallery = Gallery(open_store(config.data_dir, config.redis_url))
    gallery.refresh()
    return gallery


@contextmanager
def running(config, **options):
    """Gives each camera's latest status, by name."""
    stop, latest = threading.Event(), {}

    def progress(statuses):
        latest.update({status.name: status for status in statuses})

    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(run, config, stop=stop, progress=progress, **options)
        try:
            wait_for(lambda: latest or job.done(), 300)
            assert not job.done()
            yield latest
        finally:
            stop.set()
            job.result()
