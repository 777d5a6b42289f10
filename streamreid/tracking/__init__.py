"""Boxes to tracks. Appearance comes in as a callback."""

from streamreid.tracking.settings import TrackerSettings
from streamreid.tracking.tracker import Tracker

__all__ = ["Tracker", "TrackerSettings"]
