"""Choosing and stepping optimisers, and keeping a running mean of the weights."""

from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer
from torch.optim.swa_utils import AveragedModel

from trainer.muon import Muon
from trainer.precision import has_bfloat16


def make_optimisers(
    weights: Sequence[Tensor], kind: Literal["adamw", "muon"], weight_decay: float
) -> list[Optimizer]:
    """Muon takes only the filters that mix channels; AdamW takes the rest."""

    def for_muon(weight: Tensor) -> bool:
        return kind == "muon" and weight.dim() == 4 and weight.shape[1] > 3

    rest = [weight for weight in weights if not for_muon(weight)]
    groups = [
        {"params": [weight for weight in rest if weight.dim() > 1], "weight_decay": weight_decay},
        {"params": [weight for weight in rest if weight.dim() <= 1], "weight_decay": 0.0},
    ]
    optimisers: list[Optimizer] = [AdamW(groups, fused=True)]
    if filters := list(filter(for_muon, weights)):
        dtype = torch.bfloat16 if has_bfloat16(filters[0].device) else torch.float32
        optimisers.append(Muon(filters, weight_decay, dtype))
    return optimisers


def take_step(optimisers: Sequence[Optimizer], rate: float) -> None:
    """Step each optimiser at this learning rate, and clear its gradients."""
    for optimiser in optimisers:
        for group in optimiser.param_groups:
            group["lr"] = rate
        optimiser.step()
        optimiser.zero_grad()


def running_mean(network: nn.Module, rate: float, warmup: float = 8) -> AveragedModel:
    """A moving average in eval mode.

    Its first update copies. The nth moves `warmup` / n of the way, and never less than `rate`.
    """

    def blend(average: Tensor, latest: Tensor, updates: Tensor | int) -> Tensor:
        if not average.is_floating_point():
            return latest
        return average.lerp(latest, max(rate, min(1.0, warmup / (int(updates) + 1))))

    return AveragedModel(network, avg_fn=blend, use_buffers=True).eval()
