"""The one exception tree. Each message is a single line that names the cause."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class StreamReidError(Exception):
    """Something the user can put right."""


class InputError(StreamReidError):
    """A file, URL, option or config value is wrong."""


class NotFoundError(InputError):
    """No such person, watch, alert or model is in the gallery."""


class ModelError(StreamReidError):
    """A model is missing, unreadable or does not fit the stored data."""


class StoreError(StreamReidError):
    """The gallery's store cannot be reached or used."""


class StoreDownError(StoreError):
    """The store does not answer. Unlike a wrong password, this may pass."""


class StoreFullError(StoreError):
    """The store's disk or memory is full."""


class LeaseLostError(StoreError):
    """Another linker has taken over, so this one's write was refused."""


def first_line(error: BaseException) -> str:
    """Shorten a library's error to something that fits in one of our messages."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)


def describe_invalid(error: "ValidationError") -> str:
    """Name each bad key. Values are left out, as they may hold passwords."""
    problems = []
    for item in error.errors():
        key = ".".join(map(str, item["loc"]))
        text = {"extra_forbidden": "unknown key", "missing": "missing"}.get(item["type"])
        text = text or item["msg"].removeprefix("Value error, ")
        problems.append(f"{key}: {text}" if key else text)
    return "; ".join(problems)
