"""Saying when the machine cannot keep up with its cameras."""

import logging

from streamreid.status import CameraStatus

PERIOD_S = 15.0
OVERLOADED, RECOVERED = 0.2, 0.05  # the share of due frames that were skipped
log = logging.getLogger(__name__)


class Overload:
    def __init__(self) -> None:
        self._since: tuple[float, int, int] | None = None
        self._overloaded = False

    def check(self, statuses: list[CameraStatus], now: float) -> None:
        totals = now, sum(s.analysed for s in statuses), sum(s.skipped for s in statuses)
        self._since = self._since or totals
        seconds, analysed, skipped = (a - b for a, b in zip(totals, self._since, strict=True))
        if seconds < PERIOD_S:
            return
        self._since, share = totals, skipped / max(analysed + skipped, 1)
        if share > OVERLOADED and not self._overloaded:
            self._overloaded = True
            rate_hz = analysed / seconds / max(sum(not s.problem for s in statuses), 1)
            log.warning("Overloaded: each camera is analysed %.1f times a second", rate_hz)
        elif share < RECOVERED and self._overloaded:
            self._overloaded = False
            log.info("No longer overloaded")
