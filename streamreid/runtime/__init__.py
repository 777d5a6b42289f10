"""Running a torch module fast: CUDA in half precision, OpenVINO on a CPU, or plain torch."""

from streamreid.runtime.runner import Blueprint, Device, Runner, open_runner, resolve_device
from streamreid.runtime.toolbox import Array, Toolbox

__all__ = ["Array", "Blueprint", "Device", "Runner", "Toolbox", "open_runner", "resolve_device"]
