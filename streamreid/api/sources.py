"""Cameras, as the command line gives them."""

import re
from pathlib import Path
from typing import Any

from streamreid.config import Config
from streamreid.core.errors import InputError
from streamreid.core.hashing import text_id
from streamreid.core.yaml_files import expand, validated
from streamreid.video.source import LiveSource, parse_source

NAMED = re.compile(r"([^=/\\:@]+)=(.*)", re.DOTALL)


def with_sources(
    config: Config, sources: list[str], starts: list[str], fps: float | None = None
) -> Config:
    """Sources replace the config's cameras; one with a configured name keeps its other settings."""
    configured: dict[str, dict[str, Any]] = config.model_dump()["cameras"]
    cameras = {} if sources else configured
    for text in sources:
        named = None if "://" not in text and Path(text).exists() else NAMED.fullmatch(text)
        source = expand(named[2] if named else text)
        name = named[1] if named else _default_name(source)
        if name in cameras:
            raise InputError(f"two sources are both called {name!r}; name them, as in north=SOURCE")
        cameras[name] = configured.get(name, {}) | {"source": source}
    for text in starts:
        name, _, start = text.partition("=")
        if name not in cameras or not start:
            raise InputError(
                f"--start {text}: expected NAME=TIME, with one of: {', '.join(cameras)}"
            )
        cameras[name]["start"] = start
    for camera in cameras.values() if fps is not None else ():
        camera["fps"] = fps
    return validated(Config, config.model_dump(exclude_unset=True) | {"cameras": cameras})


def _default_name(text: str) -> str:
    source = parse_source(text)
    if not isinstance(source, LiveSource):
        return source.resolve().name if source.is_dir() else source.stem
    # Different cameras must not get one name, and a long path may be a secret.
    name, location = source.label.rpartition("/")[2], text.rpartition("@")[2].split("://")[-1]
    path = "" if source.format else location.partition("/")[2]
    suffix = path if re.fullmatch(r"[\w-]{0,10}", path) else text_id(path)[:4]
    return re.sub(r"[^\w.]+", "-", f"{name}-{suffix}").strip("-")
