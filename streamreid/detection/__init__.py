"""Frames to person boxes."""

from streamreid.detection.detector import Detector

__all__ = ["Detector"]
