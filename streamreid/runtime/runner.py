"""The interface to a network, and the choice of what runs it."""

import ctypes.util
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Protocol

from streamreid.core.arrays import Image
from streamreid.core.errors import InputError
from streamreid.runtime.backend import Array, ArrayBackend

if TYPE_CHECKING:
    import openvino as ov
    import torch

Device = Literal["auto", "cuda", "openvino-int8", "openvino", "torch"]


@dataclass(frozen=True, slots=True)
class ModelSpec:
    """How to make a network. Neither callable is used once it is in the cache."""

    name: str  # unique to the weights; names the cached files
    # Takes (N, 3, H, W) RGB in 0..255, and gives a tuple. Only OpenVINO runs an `ov.Model`.
    build: Callable[[], "torch.nn.Module | ov.Model"]
    calibration: Callable[[], Iterable[Image]]  # pictures of one size, for INT8 ranges
    any_size: bool = False  # whether the input's count, height and width may vary
    transformer: bool = False
    symmetric: bool = False  # whether INT8 activations are ranged evenly about zero


class Runner(Protocol):
    """Safe to call from several threads."""

    batch_size: int  # how many pictures are worth giving at once
    backend: ArrayBackend

    def __call__(self, batch_rgb: Array) -> list[Array]:
        """Return the network's outputs for an (N, H, W, 3) batch from its backend."""


def resolve_device(device: Device) -> Device:
    if device not in ("auto", "cuda"):
        return device
    if _has_cuda():
        return "cuda"
    if device == "cuda":
        raise InputError("device: torch finds no CUDA device; leave it at auto to use the CPU")
    return "openvino-int8"


def _has_cuda() -> bool:
    # Importing torch takes seconds, so look for the driver first.
    if not (ctypes.util.find_library("cuda") or ctypes.util.find_library("nvcuda")):
        return False
    import torch

    return torch.cuda.is_available()


def open_runner(model_spec: ModelSpec, device: Device) -> Runner:
    device = resolve_device(device)
    if device in ("cuda", "torch"):
        from streamreid.runtime.torch_runner import TorchRunner

        on_gpu = device == "cuda"
        return TorchRunner(model_spec.build(), "cuda" if on_gpu else "cpu", half=on_gpu)
    from streamreid.runtime.openvino_runner import BATCH, OpenVinoRunner, cached_model

    model = cached_model(model_spec, int8=device == "openvino-int8")
    return OpenVinoRunner(model, BATCH if model_spec.any_size else 1)
