"""Frames to person boxes."""

from streamreid.detection.choose import choose_detector, open_detector
from streamreid.detection.detector import Detector

__all__ = ["Detector", "choose_detector", "open_detector"]
