"""Joins video, detection, tracking, appearance and the gallery into the main job."""
