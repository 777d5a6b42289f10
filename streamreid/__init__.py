"""Follow people across cameras. Names load on first use, so importing this is quick."""

import importlib
from typing import TYPE_CHECKING

from streamreid.core import environment

environment.prepare()

if TYPE_CHECKING:
    from streamreid.api.comparison import Comparison, compare
    from streamreid.api.doctor import doctor
    from streamreid.api.embedding import embed
    from streamreid.api.lookup import Lookup, Match
    from streamreid.api.operator import Operator
    from streamreid.api.running import run
    from streamreid.api.shelf import Shelf
    from streamreid.config import Camera, Config, load_config
    from streamreid.core.errors import (
        InputError,
        ModelError,
        NotFoundError,
        StoreError,
        StreamReidError,
    )
    from streamreid.gallery.people import Person, Sighting
    from streamreid.gallery.suggestions import Suggestion
    from streamreid.gallery.watch_records import Alert, Watch
    from streamreid.status import CameraStatus, Summary
    from streamreid.tracking.offline import track_file

_HOMES = {
    "config": ("Camera", "Config", "load_config"),
    "core.errors": ("InputError", "ModelError", "NotFoundError", "StoreError", "StreamReidError"),
    "gallery.people": ("Person", "Sighting"),
    "gallery.suggestions": ("Suggestion",),
    "gallery.watch_records": ("Alert", "Watch"),
    "api.lookup": ("Lookup", "Match"),
    "api.operator": ("Operator",),
    "api.shelf": ("Shelf",),
    "api.comparison": ("Comparison", "compare"),
    "api.doctor": ("doctor",),
    "api.embedding": ("embed",),
    "status": ("CameraStatus", "Summary"),
    "api.running": ("run",),
    "tracking.offline": ("track_file",),
}
__all__ = [
    "Alert",
    "Camera",
    "CameraStatus",
    "Comparison",
    "Config",
    "InputError",
    "Lookup",
    "Match",
    "ModelError",
    "NotFoundError",
    "Operator",
    "Person",
    "Shelf",
    "Sighting",
    "StoreError",
    "StreamReidError",
    "Suggestion",
    "Summary",
    "Watch",
    "compare",
    "doctor",
    "embed",
    "load_config",
    "run",
    "track_file",
]


def __getattr__(name: str) -> object:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"streamreid.{home}"), name)
    raise AttributeError(f"module 'streamreid' has no attribute {name!r}")
