"""The interface to a network, and the choice of what runs it."""

import ctypes.util
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Protocol

from streamreid.arrays import Floats, Image
from streamreid.errors import InputError

if TYPE_CHECKING:
    import torch

Device = Literal["auto", "cuda", "openvino-int8", "openvino", "torch"]


@dataclass(frozen=True, slots=True)
class Blueprint:
    """How to make a network. Neither callable is used once it is in the cache."""

    name: str  # unique to the weights; names the cached files
    build: Callable[[], "torch.nn.Module"]  # takes (N, 3, H, W) RGB in 0..255, gives a tuple
    calibration: Callable[[], Iterable[Image]]  # pictures of one size, for INT8 ranges
    any_size: bool = False  # whether the input's height and width may vary
    transformer: bool = False


class Runner(Protocol):
    """Safe to call from several threads."""

    batch_size: int  # how many pictures are worth giving at once

    def __call__(self, pictures_rgb: Image) -> list[Floats]:
        """Return the network's outputs for an (N, H, W, 3) batch."""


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


def open_runner(blueprint: Blueprint, device: Device) -> Runner:
    device = resolve_device(device)
    if device in ("cuda", "torch"):
        from streamreid.runtime.torch_runner import TorchRunner

        return TorchRunner(blueprint.build(), "cuda" if device == "cuda" else "cpu")
    from streamreid.runtime.openvino_runner import OpenVinoRunner, cached_model

    return OpenVinoRunner(cached_model(blueprint, int8=device == "openvino-int8"))
