"""MixStyle (Zhou et al. 2021): a picture borrows another's light and tint, inside the network."""

import torch
from torch import Tensor, nn

CONCENTRATION = 0.1  # most mixes are close to one picture or the other


def mix_styles(module: nn.Module, inputs: object, maps: Tensor) -> Tensor:
    """A forward hook for an early layer."""
    if not module.training or torch.rand(()) < 0.5:
        return maps
    plain = maps.detach()
    mean = plain.mean((2, 3), keepdim=True).float()
    deviation = (
        ((plain * plain).mean((2, 3), keepdim=True).float() - mean**2).clamp(min=1e-4).sqrt()
    )
    share = (
        torch.distributions.Beta(CONCENTRATION, CONCENTRATION)
        .sample((len(maps), 1, 1, 1))
        .to(maps.device)
    )
    other = torch.randperm(len(maps))
    gain = deviation.lerp(deviation[other], share) / deviation
    return torch.addcmul(
        (mean.lerp(mean[other], share) - gain * mean).to(maps.dtype), maps, gain.to(maps.dtype)
    )
