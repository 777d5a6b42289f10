"""Describing many crops at once."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from streamreid.core.arrays import Floats
from streamreid.core.environment import usable_cores

BATCH = 32
Item = TypeVar("Item")


def in_batches(
    work: Callable[[Sequence[Item]], Sequence[Floats]], items: Sequence[Item]
) -> list[Floats]:
    """Spread `work` over the cores, and join each of its outputs in the order of the items."""
    batches = [items[first : first + BATCH] for first in range(0, len(items), BATCH)]
    pool = ThreadPoolExecutor(usable_cores() + 1)
    try:
        return [np.concatenate(parts) for parts in zip(*pool.map(work, batches), strict=True)]
    finally:
        pool.shutdown(cancel_futures=True)
