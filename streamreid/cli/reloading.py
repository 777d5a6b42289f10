"""Noticing that the config file's cameras have changed."""

import logging
from collections.abc import Mapping
from pathlib import Path

from streamreid.config import Camera, load_config
from streamreid.core.errors import InputError

log = logging.getLogger(__name__)


class CamerasInFile:
    """A change counts once the file is the same at two calls, as editors write in parts."""

    def __init__(self, path: Path) -> None:
        self._path, self._config = path, load_config(path)
        self._seen = self._used = self._stamp()

    def __call__(self) -> Mapping[str, Camera] | None:
        earlier, self._seen = self._seen, self._stamp()
        if self._seen != earlier or self._seen in (self._used, None):
            return None
        self._used = self._seen
        try:
            config = load_config(self._path)
        except InputError as error:
            log.warning("%s; the cameras stay as they were", error)
            return None
        if config.model_copy(update={"cameras": self._config.cameras}) != self._config:
            log.warning("%s: changes other than to cameras wait for a restart", self._path)
        return config.cameras

    def _stamp(self) -> tuple[int, int] | None:
        try:
            status = self._path.stat()
        except OSError:
            return None
        return (status.st_mtime_ns, status.st_size) if status.st_size else None
