"""Running a network over a set in memory, and the quick measure taken at each checkpoint."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from streamreid.appearance.network import AttributeNetwork
from streamreid.core.arrays import Image, unit
from streamreid.core.scaling import fit
from trainer.data.batches import LoadedSet
from trainer.evaluation.ranking import score_ranking
from trainer.precision import mixed_precision

BATCH = 64


def to_batch(crops_rgb: Image, device: torch.device) -> Tensor:
    """(N, H, W, 3) bytes as (N, 3, H, W) floats on the device."""
    return torch.from_numpy(crops_rgb).to(device).permute(0, 3, 1, 2).float()


@torch.no_grad()
def features_of(
    network: AttributeNetwork, crops_rgb: Image, size_hw: tuple[int, int] | None = None
) -> Tensor:
    """The pooled backbone features, (N, F), of a network in eval mode."""
    size_hw = size_hw or network.architecture.input_hw
    device = network.mean.device
    parts = []
    for first in range(0, len(crops_rgb), BATCH):
        batch = to_batch(
            np.stack([fit(crop, size_hw) for crop in crops_rgb[first : first + BATCH]]), device
        )
        with mixed_precision(device):
            parts.append(network.features(batch).float())
    return torch.cat(parts)


@torch.no_grad()
def held_out_map(
    sets: Sequence[LoadedSet], features: Sequence[Tensor], head: Callable[[Tensor], Tensor]
) -> dict[str, float]:
    """Each picture searches the others, by the output of `head`."""
    scores = {}
    for source, own in zip(sets, features, strict=True):
        vectors = unit(head(own).cpu().numpy())
        vectors = unit(vectors - vectors.mean(axis=0))
        labels = source.people, source.views
        scores[f"{source.spec.name} mAP"] = score_ranking(
            vectors @ vectors.T, *labels, *labels
        ).mean_ap
    return scores
