"""Running a torch module fast: CUDA in half precision, OpenVINO on a CPU, or plain torch."""

from streamreid.runtime.backend import Array, ArrayBackend
from streamreid.runtime.runner import Device, ModelSpec, Runner, open_runner, resolve_device

__all__ = [
    "Array",
    "ArrayBackend",
    "Device",
    "ModelSpec",
    "Runner",
    "open_runner",
    "resolve_device",
]
