"""From a detector's name to a detector."""

import logging
import re
from pathlib import Path

from streamreid.core.environment import cache_dir
from streamreid.core.errors import ModelError
from streamreid.core.files import replacing
from streamreid.detection.detector import Detector
from streamreid.detection.hub import HubDetector
from streamreid.detection.yolo import YoloDetector
from streamreid.runtime import Device

DEFAULT_DETECTOR = "yolo26n.pt"
STAND_IN = "hf:facebook/detr-resnet-50"
RELEASES = "https://github.com/ultralytics/assets/releases/download/v8.4.0"
RELEASED_NAME = re.compile(r"yolo(v8|11|12|26)[nsmlx]\.pt")
log = logging.getLogger(__name__)


def choose_detector(name: str | None) -> str:
    """`name` is a path, one of Ultralytics' released names, `hf:NAME`, or None for the default."""
    try:
        return name if name and name.startswith("hf:") else str(_weights(name or DEFAULT_DETECTOR))
    except ModelError:
        if name:
            raise
    log.warning(
        "Cannot download %s, so the much slower %s is used. For the fast one, get %s/%s "
        "and pass it as --detector",
        *(DEFAULT_DETECTOR, STAND_IN, RELEASES, DEFAULT_DETECTOR),
    )
    return STAND_IN


def open_detector(name: str | None, device: Device = "auto", max_side: int = 640) -> Detector:
    name = choose_detector(name)
    if name.startswith("hf:"):
        return HubDetector(name.removeprefix("hf:"), device, max_side)
    return YoloDetector(Path(name), device, max_side)


def _weights(name: str) -> Path:
    path = Path(name).expanduser()
    if path.is_file():
        return path
    if not RELEASED_NAME.fullmatch(name):
        raise ModelError(f"{name}: no such detector file")
    path = cache_dir() / "weights" / name
    if not path.is_file():
        _download(f"{RELEASES}/{name}", path)
    return path


def _download(url: str, path: Path) -> None:
    import httpx

    try:
        content = httpx.get(url, follow_redirects=True, timeout=10).raise_for_status().content
    except httpx.HTTPError as error:
        raise ModelError(f"cannot download {url}; get it elsewhere and give its path") from error
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial:
        partial.write_bytes(content)
