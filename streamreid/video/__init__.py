"""Timestamped frames from RTSP, HTTP, devices, files and image folders; video out."""
