"""Plain torch: half precision on CUDA, float on a CPU. Frames stay on the device throughout."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from types import ModuleType

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate
from torchvision.ops import batched_nms

from streamreid.core.scaling import steps
from streamreid.runtime.backend import ArrayBackend


@dataclass(frozen=True)
class TorchBackend:
    device: torch.device
    xp: ModuleType = torch

    def upload(self, array: np.ndarray) -> Tensor:
        tensor = torch.from_numpy(np.require(array, requirements=("C", "W")))
        pinned = tensor.pin_memory() if self.device.type == "cuda" else tensor
        return pinned.to(self.device, non_blocking=True)

    def download(self, array: Tensor) -> np.ndarray:
        return array.cpu().numpy()

    def resize(self, pictures_rgb: Sequence[Tensor], size_hw: tuple[int, int]) -> Tensor:
        resized = []
        for picture in pictures_rgb:
            planes = picture[None].permute(0, 3, 1, 2).float()
            for step_hw in steps(picture.shape, size_hw):
                planes = interpolate(planes, step_hw, mode="bilinear")
            resized.append(planes)
        return torch.cat(resized).round().byte().permute(0, 2, 3, 1).contiguous()

    def mirror(self, batch_rgb: Tensor) -> Tensor:
        return batch_rgb.flip(2)

    def suppress(self, boxes_xyxy: Tensor, scores: Tensor, pictures: Tensor, iou: float) -> Tensor:
        return batched_nms(boxes_xyxy, scores, pictures, iou)


class TorchRunner:
    def __init__(self, module: torch.nn.Module, device: str, half: bool) -> None:
        self.backend: ArrayBackend = TorchBackend(torch.device(device))
        self.batch_size = 32 if device == "cuda" else 4
        self._type = torch.float16 if half else torch.float32
        self._module = module.eval().to(device, self._type)
        self._lock = threading.Lock()

    def __call__(self, batch_rgb: Tensor) -> list[Tensor]:
        with self._lock, torch.inference_mode():
            outputs = self._module(batch_rgb.permute(0, 3, 1, 2).to(self._type))
            return [output.float() for output in outputs]
