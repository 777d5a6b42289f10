"""Follow people across cameras. Names load on first use, so importing this is quick."""

import importlib
from typing import TYPE_CHECKING

from streamreid import environment

environment.prepare()

if TYPE_CHECKING:
    from streamreid.config import Camera, Config, load_config
    from streamreid.errors import InputError, ModelError, StoreError, StreamReidError
    from streamreid.gallery.people import Person, Sighting
    from streamreid.gallery.search import Match
    from streamreid.lookup import Lookup
    from streamreid.pipeline.doctor import doctor
    from streamreid.pipeline.embedding import embed
    from streamreid.pipeline.status import CameraStatus, Summary
    from streamreid.pipeline.worker import run
    from streamreid.tracking.offline import track_file

_HOMES = {
    "config": ("Camera", "Config", "load_config"),
    "errors": ("InputError", "ModelError", "StoreError", "StreamReidError"),
    "gallery.people": ("Person", "Sighting"),
    "gallery.search": ("Match",),
    "lookup": ("Lookup",),
    "pipeline.doctor": ("doctor",),
    "pipeline.embedding": ("embed",),
    "pipeline.status": ("CameraStatus", "Summary"),
    "pipeline.worker": ("run",),
    "tracking.offline": ("track_file",),
}
__all__ = [
    "Camera",
    "CameraStatus",
    "Config",
    "InputError",
    "Lookup",
    "Match",
    "ModelError",
    "Person",
    "Sighting",
    "StoreError",
    "StreamReidError",
    "Summary",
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
