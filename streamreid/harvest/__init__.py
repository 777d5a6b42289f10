"""Tracklets' crops, kept for training."""
