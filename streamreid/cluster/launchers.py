"""Where worker processes run."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from streamreid.cluster.worker_process import Report, WorkerProcess
from streamreid.config import Camera, Config
from streamreid.core.environment import CORES_VARIABLE
from streamreid.core.errors import InputError, first_line
from streamreid.worker.shares import CORES_PER_PROCESS, Share, become_child, shares

_worker: WorkerProcess


@dataclass(frozen=True, slots=True)
class Remote:
    """A worker process, wherever it runs."""

    poll: Callable[[dict[str, Camera], bool], Future[Report]]
    kill: Callable[[], None]


Launcher = Callable[[Config], Remote]  # starts a worker process, again and again if need be


def local_launchers(config: Config) -> list[Launcher]:
    """One for each share of this machine."""
    return [partial(_in_process, share) for share in shares(config)]


def _in_process(environment: Share, config: Config) -> Remote:
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(1, context, _begin, (config, environment))

    def kill() -> None:
        for process in list(pool._processes.values()):
            process.kill()
        pool.shutdown()

    return Remote(lambda cameras, stop: pool.submit(_poll, cameras, stop), kill)


def _begin(config: Config, environment: Share) -> None:
    global _worker
    become_child()
    _worker = WorkerProcess(config, environment)


def _poll(cameras: dict[str, Camera], stop: bool) -> Report:
    return _worker.poll(cameras, stop)


@contextmanager
def output_aside() -> Iterator[None]:
    """Ray's native code writes its news to standard output, which belongs to our results."""
    sys.stdout.flush()
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(kept, 1)
        os.close(kept)


@contextmanager
def ray_launchers(address: str, config: Config) -> Iterator[list[Launcher]]:
    """An actor for each GPU; with none, for every few cores of each node."""
    if not config.redis:
        raise InputError("--ray needs --redis: workers on other machines share nothing else")
    try:
        import ray
    except ImportError:
        raise InputError("--ray needs Ray: pip install 'streamreid[ray]'") from None
    on_terminate = signal.getsignal(signal.SIGTERM)
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ValueError) as error:
        raise InputError(f"cannot reach Ray at {address}: {first_line(error)}") from None
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, on_terminate)  # Ray's own would end us with tracklets open
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    cores = [int(node["CPU"]) for node in nodes if node.get("CPU")]
    gpus = sum(int(node.get("GPU", 0)) for node in nodes) * (config.device in ("auto", "cuda"))
    count = config.processes or gpus or sum(max(1, round(n / CORES_PER_PROCESS)) for n in cores)
    count = max(1, min(count, len(config.cameras)))
    share = max(1, min(sum(cores) // count, *cores or [1]))
    # An actor claims under half of its share, which leaves room for those of a node that dies.
    actors = ray.remote(WorkerProcess).options(
        num_cpus=round(0.4 * share, 1) if share < 3 else share // 2,
        num_gpus=0.5 * bool(gpus),
        scheduling_strategy="SPREAD",
    )

    def start(own: Config) -> Remote:
        actor: Any = actors.remote(own, {CORES_VARIABLE: str(share)})
        return Remote(lambda *order: actor.poll.remote(*order).future(), lambda: ray.kill(actor))

    try:
        yield [start] * count
    finally:
        ray.shutdown()
