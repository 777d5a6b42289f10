"""From a detector's name to a detector."""

import logging
from pathlib import Path

from streamreid.core.errors import ModelError
from streamreid.detection.detector import Detector
from streamreid.detection.hub import HubDetector
from streamreid.detection.yolo import YoloDetector
from streamreid.models.catalogue import CATALOGUE, ULTRALYTICS
from streamreid.models.download import weights_file
from streamreid.runtime import Device

DEFAULT_DETECTOR = "yolo26n.pt"
STAND_IN = "hf:facebook/detr-resnet-50"
log = logging.getLogger(__name__)


def choose_detector(name: str | None) -> str:
    """`name` is a path, one of Ultralytics' released names, `hf:NAME`, or None for the default."""
    try:
        return name if name and name.startswith("hf:") else str(_weights(name or DEFAULT_DETECTOR))
    except ModelError as error:
        if name:
            raise
        log.warning(
            "The much slower %s is the detector: %s. For the fast one, get %s/%s "
            "and pass it as --detector",
            *(STAND_IN, error, ULTRALYTICS, DEFAULT_DETECTOR),
        )
    return STAND_IN


def open_detector(name: str | None, device: Device = "auto", max_side: int = 640) -> Detector:
    """The detector that `choose_detector` picks, ready to run."""
    name = choose_detector(name)
    if name.startswith("hf:"):
        return HubDetector(name.removeprefix("hf:"), device, max_side)
    return YoloDetector(Path(name), device, max_side)


def _weights(name: str) -> Path:
    path = Path(name).expanduser()
    if path.is_file():
        return path
    if path.suffix != ".pt" or name not in CATALOGUE:
        raise ModelError(f"{name}: no such detector file")
    return weights_file(name)
