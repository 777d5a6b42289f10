"""From a name in the catalogue to checked files on this machine."""

import hashlib
import logging
import os
from pathlib import Path

from filelock import FileLock

from streamreid.core.environment import cache_dir
from streamreid.core.errors import ModelError, first_line
from streamreid.core.files import replacing
from streamreid.models.catalogue import CATALOGUE

FOLDER_VARIABLE = "STREAMREID_MODELS"
CONNECT_S = 3.0
SILENCE_S = 15.0
log = logging.getLogger(__name__)


def weights_file(name: str) -> Path:
    """The file to open: from `STREAMREID_MODELS` if that is set, or else downloaded once."""
    weights = CATALOGUE[name]
    folder = os.environ.get(FOLDER_VARIABLE)
    paths = [
        _provided(Path(folder).expanduser() / file, sha384)
        if folder
        else _cached(f"{weights.address}/{file}", cache_dir() / "weights" / file, sha384)
        for file, sha384 in weights.files.items()
    ]
    return paths[0]


def _provided(path: Path, sha384: str | None) -> Path:
    if not path.is_file():
        raise ModelError(f"{FOLDER_VARIABLE} is {path.parent}, which has no {path.name}")
    if not _is_intact(path, sha384):
        raise ModelError(f"{path} is not the published file: its checksum differs")
    return path


def _cached(url: str, path: Path, sha384: str | None) -> Path:
    if _is_intact(path, sha384):
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{path}.lock"):
        if not _is_intact(path, sha384):
            with replacing(path) as partial:
                partial.write_bytes(_fetch(url))
                if not _is_intact(partial, sha384):
                    raise ModelError(f"{url} did not give the published file: its checksum differs")
            log.info("Downloaded %s", url)
    return path


def _fetch(url: str) -> bytes:
    import httpx

    timeout = httpx.Timeout(SILENCE_S, connect=CONNECT_S)
    try:
        return httpx.get(url, follow_redirects=True, timeout=timeout).raise_for_status().content
    except httpx.HTTPStatusError as error:
        raise ModelError(f"cannot download {url} (HTTP {error.response.status_code})") from error
    except httpx.HTTPError as error:
        raise ModelError(f"cannot download {url} ({first_line(error)})") from error


def _is_intact(path: Path, sha384: str | None) -> bool:
    return path.is_file() and sha384 in (None, hashlib.sha384(path.read_bytes()).hexdigest())
