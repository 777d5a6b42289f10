"""Times and durations as people type and read them."""

import math
import re
import time
from datetime import datetime

from streamreid.core.errors import InputError

UNITS_S = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
LONGEST_S = 50 * 365 * 86400
DURATION = re.compile(r"(-?\d+(?:\.\d+)?)\s*(s|min|m|h|d|w|)")


def parse_duration(text: str | float) -> float:
    """Seconds in "90", "90s", "5m", "2h", "30d" or "1w"."""
    if not isinstance(text, str):
        return text
    match = DURATION.fullmatch(text.strip().lower())
    if not match:
        raise ValueError("expected a duration such as 90s, 5m, 2h or 30d")
    return float(match[1]) * UNITS_S[match[2]]


def parse_moment(text: str) -> float:
    """Seconds since the epoch for an ISO date and time, which is local unless it has a zone."""
    try:
        return datetime.fromisoformat(text.strip()).timestamp()
    except (ValueError, OverflowError):
        raise ValueError(
            "expected a time such as 2027-01-02 14:00, or a duration such as 2h"
        ) from None


def past_span(since: str | None, until: str | None) -> tuple[float, float]:
    """Each is a moment, or a duration before now. One that is empty leaves that end open."""
    return (
        _relative("since", since, -1) if since else -math.inf,
        _relative("until", until, -1) if until else math.inf,
    )


def future_moment(expires: str | None) -> float | None:
    """A moment, or a duration from now."""
    return _relative("expires", expires, 1) if expires else None


def _relative(name: str, text: str, sign: int) -> float:
    duration = DURATION.fullmatch(text.strip().lower())
    try:
        if not (duration and duration[2]):
            return parse_moment(text)
        return time.time() + sign * min(abs(parse_duration(text)), LONGEST_S)
    except ValueError as error:
        raise InputError(f"{name} {text}: {error}") from None


def iso(moment: float) -> str:
    return datetime.fromtimestamp(moment).astimezone().isoformat(timespec="milliseconds")


def readable(moment: float) -> str:
    return datetime.fromtimestamp(moment).astimezone().strftime("%Y-%m-%d %H:%M:%S %Z")
