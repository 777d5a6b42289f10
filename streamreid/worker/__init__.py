"""Cameras to tracklet updates."""
