"""Rate limits."""

import time

MAX_KEYS = 10_000


class TokenBucket:
    """A bucket for each key, which holds `burst` and refills steadily."""

    def __init__(self, burst: float, per_second: float) -> None:
        self._burst, self._per_second = burst, per_second
        self._buckets: dict[str, tuple[float, float]] = {}

    def left(self, key: str) -> float:
        level, at = self._buckets.get(key, (self._burst, 0.0))
        return min(self._burst, level + (time.monotonic() - at) * self._per_second)

    def spend(self, key: str) -> bool:
        """Whether there was one to spend."""
        level = self.left(key)
        self._buckets.pop(key, None)
        self._buckets[key] = (level - 1 if level >= 1 else level), time.monotonic()
        if len(self._buckets) > MAX_KEYS:
            del self._buckets[next(iter(self._buckets))]
        return level >= 1
