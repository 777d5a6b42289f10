"""Perceiving recordings, here or in several processes. Either way the result is the same."""

import heapq
import itertools
import logging
import multiprocessing
import os
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from multiprocessing.connection import Connection
from types import SimpleNamespace
from typing import Any

from streamreid.config import Config
from streamreid.core.errors import StreamReidError
from streamreid.models.detectors import open_detector
from streamreid.models.networks import Networks
from streamreid.worker.feeds import RecordedFeed, open_recordings
from streamreid.worker.perception import FrameResult, Perception
from streamreid.worker.read_ahead import ReadAhead
from streamreid.worker.shares import Share, become_child, forward_logs

RESULTS_AT_ONCE, MESSAGES_AHEAD = 8, 12


class Playback:
    def __init__(self, config: Config, feed: RecordedFeed, networks: Networks) -> None:
        self._feed = feed
        encoder, _ = networks.open(config.device)
        detector = open_detector(config.detector, config.device, config.detector_size)
        self.detector_name = detector.name
        self._perception = Perception(detector, encoder)
        for name in feed.readers:
            self._perception.add(name, config.cameras[name])
        encoder.warm_up()
        firsts = {r.first_picture.shape: r.first_picture for r in feed.readers.values()}
        for picture in firsts.values():
            detector.detect([picture] * (detector.batch_size + 1))  # compiles it for this size

    def results(self, duration_s: float | None) -> Generator[FrameResult]:
        """In time order."""
        feed, perception = self._feed, self._perception
        feed.start(duration_s)
        while frames := feed.take(perception.batch_size):
            perception.submit(frames)
            yield from perception.results()
        yield from perception.results(everything=True)

    def close(self) -> None:
        self._feed.close()
        self._perception.close()


class SharedPlayback:
    """Each process plays some of the recordings. The feed's own readers only keep the counts."""

    def __init__(
        self, config: Config, feed: RecordedFeed, networks: Networks, shares: list[Share]
    ) -> None:
        self._readers, self._ahead = feed.readers, ReadAhead(MESSAGES_AHEAD)
        self._pipes: list[Connection] = []
        self._processes = []
        self.cpu_seconds = 0.0
        context, names = multiprocessing.get_context("spawn"), list(feed.readers)
        for number, share in enumerate(shares):
            starts = {name: feed.readers[name].start for name in names[number :: len(shares)]}
            own = config.model_copy(update={"cameras": {n: config.cameras[n] for n in starts}})
            ours, theirs = context.Pipe()
            with theirs:
                arguments = theirs, share, own, starts, networks
                process = context.Process(target=_serve, args=arguments, daemon=True)
                process.start()
            self._pipes.append(ours)
            self._processes.append(process)
        try:
            (self.detector_name,) = set(map(_receive, self._pipes))
        except BaseException:
            self.close()
            raise

    def results(self, duration_s: float | None) -> Generator[FrameResult]:
        for pipe in self._pipes:
            pipe.send(duration_s)
        order = {name: place for place, name in enumerate(self._readers)}
        for result in heapq.merge(
            *(self._unpack(self._ahead(iter(partial(_receive, p), None))) for p in self._pipes),
            key=lambda result: (result.frame.time, order[result.frame.camera]),
        ):
            reader = self._readers[result.frame.camera]
            reader.frames_read = result.frame.number
            yield result

    def close(self) -> None:
        for process in self._processes:
            process.kill()
            process.join()
        self._ahead.close()
        for pipe in self._pipes:
            pipe.close()

    def _unpack(self, messages: Iterator[Any]) -> Iterator[FrameResult]:
        for results, held_back, cpu_seconds in messages:
            self.cpu_seconds += cpu_seconds
            for name, count in held_back.items():
                self._readers[name].gate.held_back = count
            yield from results


def _receive(pipe: Connection) -> Any:
    try:
        while isinstance(message := pipe.recv(), logging.LogRecord):
            logging.getLogger(message.name).handle(message)
    except (EOFError, ConnectionError):
        raise StreamReidError(
            "a process was killed; if memory ran out, set a lower `processes`"
        ) from None
    if isinstance(message, StreamReidError | OSError):
        raise message
    return message


def _serve(
    pipe: Connection, share: Share, config: Config, starts: dict[str, float], networks: Networks
) -> None:
    os.environ.update(share)
    become_child()
    sending = threading.Lock()

    def send(message: object) -> None:
        with sending:
            pipe.send(message)

    forward_logs(SimpleNamespace(put_nowait=send))
    with suppress(EOFError, ConnectionError):  # the parent has gone
        try:
            feed = open_recordings(config)
            for name, start in starts.items():
                feed.readers[name].start = start
            with closing(Playback(config, feed, networks)) as playback:
                send(playback.detector_name)
                results, spent = playback.results(pipe.recv()), time.process_time()
                while some := list(map(_light, itertools.islice(results, RESULTS_AT_ONCE))):
                    held_back = {n: reader.gate.held_back for n, reader in feed.readers.items()}
                    before, spent = spent, time.process_time()
                    send((some, held_back, spent - before))
            send(None)
        except (StreamReidError, OSError) as error:
            send(error)


def _light(result: FrameResult) -> FrameResult:
    """Only the picture's size is needed from here on."""
    frame = result.frame
    return replace(result, frame=replace(frame, picture_rgb=frame.picture_rgb[..., :0]))
