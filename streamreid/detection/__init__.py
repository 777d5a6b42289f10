"""Frames to person boxes."""

from streamreid.detection.choose import open_detector
from streamreid.detection.detector import Detector

__all__ = ["Detector", "open_detector"]
