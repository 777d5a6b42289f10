"""Dividing a machine among processes, so that Python's lock holds no core idle."""

import logging
import os
import signal
from logging.handlers import QueueHandler
from typing import Any

from streamreid.config import Config
from streamreid.core.environment import CORES_VARIABLE, collect_rarely, usable_cores
from streamreid.runtime import resolve_device

CORES_PER_PROCESS = 2  # over a third of the work holds the lock

Share = dict[str, str]  # the environment that keeps a process to its part of the machine


def shares(config: Config, at_least: int = 1) -> list[Share]:
    """One for each GPU, or for every few cores; `processes` overrides both."""
    cores, devices = usable_cores(), []
    if resolve_device(config.device) == "cuda":
        import torch

        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        devices = (
            visible.split(",") if visible else list(map(str, range(torch.cuda.device_count())))
        )
    by_cores = max(cores // CORES_PER_PROCESS, min(at_least, cores))
    count = min(config.processes or len(devices) or by_cores, len(config.cameras))
    return [
        {CORES_VARIABLE: str(-(-cores // count))}
        | ({"CUDA_VISIBLE_DEVICES": devices[n % len(devices)]} if devices else {})
        for n in range(count)
    ]


def become_child() -> None:
    collect_rarely()
    # The parent gets these too, and stops its children once it has kept what they saw.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)


def forward_logs(queue: Any) -> None:
    """Hand our log records to this queue, for the parent to show."""
    logger = logging.getLogger("streamreid")
    logger.handlers, logger.propagate = [QueueHandler(queue)], False
    logger.setLevel(logging.INFO)
