"""Mixed precision, where the hardware makes it faster."""

import torch
from torch import Tensor, nn


def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported()
    return torch.cpu._is_avx512_bf16_supported()


def mixed_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device))


def avoid_slow_kernels(network: nn.Module) -> None:
    """Steer around oneDNN's unoptimised gradients, which would take most of a CPU step.

    Depthwise filters wider than 3 keep their pretrained values, and strided ones run in float.
    """
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d) and layer.groups > 1 and layer.kernel_size[0] > 3:
            layer.requires_grad_(False)
            if layer.stride != (1, 1):
                layer.__class__ = _FloatConv2d


class _FloatConv2d(nn.Conv2d):
    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast(input.device.type, enabled=False):
            return super().forward(input.float()).to(input.dtype)
