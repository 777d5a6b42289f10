"""Plain torch: half precision on CUDA, float on a CPU."""

import threading

import torch

from streamreid.arrays import Floats, Image


class TorchRunner:
    def __init__(self, module: torch.nn.Module, device: str) -> None:
        self._device = torch.device(device)
        self._on_gpu = self._device.type == "cuda"
        self._module = module.eval().to(self._device)
        self._lock = threading.Lock()
        self.batch_size = 32 if self._on_gpu else 4

    def __call__(self, pictures_rgb: Image) -> list[Floats]:
        batch = torch.from_numpy(pictures_rgb)
        half = torch.autocast(self._device.type, torch.float16, enabled=self._on_gpu)
        with self._lock, torch.inference_mode(), half:
            batch = (batch.pin_memory() if self._on_gpu else batch).to(
                self._device, non_blocking=True
            )
            outputs = self._module(batch.permute(0, 3, 1, 2).float())
            return [output.float().cpu().numpy() for output in outputs]
