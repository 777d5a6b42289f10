"""Times and durations as people type and read them."""

import re
from datetime import datetime

UNITS_S = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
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


def parse_past(text: str, now: float) -> float:
    """A moment, or a duration before now."""
    duration = DURATION.fullmatch(text.strip().lower())
    return now - abs(parse_duration(text)) if duration and duration[2] else parse_moment(text)


def iso(time: float) -> str:
    return datetime.fromtimestamp(time).astimezone().isoformat(timespec="milliseconds")


def readable(time: float) -> str:
    return datetime.fromtimestamp(time).astimezone().strftime("%Y-%m-%d %H:%M:%S %Z")
