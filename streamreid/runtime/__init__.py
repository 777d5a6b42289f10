"""Running a torch module fast: CUDA in half precision, OpenVINO on a CPU, or plain torch."""

from streamreid.runtime.runner import Blueprint, Device, Runner, open_runner, resolve_device

__all__ = ["Blueprint", "Device", "Runner", "open_runner", "resolve_device"]
