"""A quick measure on held-out people, taken at each checkpoint."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch

from streamreid.appearance.network import AttributeNetwork
from streamreid.arrays import unit
from trainer.batches import LoadedSet


@torch.no_grad()
def validate(
    network: AttributeNetwork, sets: Sequence[LoadedSet], size_hw: tuple[int, int]
) -> dict[str, float]:
    """Each picture searches the others; returns mAP by set."""
    scores = {}
    for source in sets:
        crops = np.stack([cv2.resize(crop, size_hw[::-1]) for crop in source.crops])
        batches = torch.from_numpy(crops).to(network.mean.device).permute(0, 3, 1, 2).split(64)
        vectors = unit(torch.cat([network(b.float())[0] for b in batches]).cpu().numpy())
        vectors = unit(vectors - vectors.mean(axis=0))
        same = source.people[:, None] == source.people
        skip = (
            same & (source.cameras[:, None] == source.cameras)
            if source.cameras.any()
            else np.eye(len(same), dtype=bool)
        )
        order = np.argsort(-np.where(skip, -2, vectors @ vectors.T), axis=1)
        hits = np.take_along_axis(same & ~skip, order, axis=1)
        hits = hits[hits.any(axis=1)]
        precision = hits.cumsum(axis=1) / np.arange(1, hits.shape[1] + 1)
        scores[f"{source.spec.name} mAP"] = float(
            100 * ((precision * hits).sum(1) / hits.sum(1)).mean()
        )
    return scores
