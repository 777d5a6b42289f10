"""Running iterators ahead of their reader, each on a thread."""

import contextlib
import queue
import threading
from collections.abc import Iterator
from typing import TypeVar

Item = TypeVar("Item")


class ReadAhead:
    def __init__(self, depth: int) -> None:
        self._depth, self._stop = depth, threading.Event()
        self._threads: list[threading.Thread] = []

    def __call__(self, items: Iterator[Item]) -> Iterator[Item]:
        """The same items and errors. The thread starts at once."""
        ready: queue.Queue[Item | Exception | None] = queue.Queue(self._depth)

        def offer(item: Item | Exception | None) -> bool:
            while not self._stop.is_set():
                with contextlib.suppress(queue.Full):
                    ready.put(item, timeout=0.1)
                    return True
            return False

        def fill() -> None:
            try:
                if all(map(offer, items)):
                    offer(None)
            except Exception as error:
                offer(error)

        def drain() -> Iterator[Item]:
            while (item := ready.get()) is not None:
                if isinstance(item, Exception):
                    raise item
                yield item

        self._threads.append(threading.Thread(target=fill, daemon=True))
        self._threads[-1].start()
        return drain()

    def close(self) -> None:
        self._stop.set()
        for thread in self._threads:
            thread.join()
