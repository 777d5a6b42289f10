"""A harvest in memory, with what is certain about it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from streamreid.appearance.network import AttributeNetwork
from streamreid.core.arrays import Floats, Image, Ints, unit
from streamreid.core.scaling import fit
from streamreid.gallery.exclusion import seen_together, told_apart
from streamreid.gallery.settings import LinkSettings
from streamreid.harvest.collection import Harvested
from trainer.data.batches import rows_by_label
from trainer.evaluation.protocol import camera_means
from trainer.stages.validation import features_of

STORED_HW = (128, 64)
MAX_TRACKLETS, MAX_CROPS = 8000, 24_000  # clustering is quadratic, and the crops are in memory
HELD_BACK_SHARE, SMALL_HELD_BACK_SHARE, SMALL_HARVEST = 0.08, 0.3, 300
BLOCK = 8  # tracklets are held back in runs of time, so that some were seen together


class Footage:
    """`crops` come tracklet by tracklet; `owners` has each one's tracklet."""

    def __init__(self, harvest: Sequence[Harvested]) -> None:
        self.tracklets = list(harvest)
        self.owners = np.repeat(np.arange(len(harvest)), [len(t.pictures) for t in harvest])
        self.rows_of = rows_by_label(self.owners)
        self.crops: Image = np.empty((len(self.owners), *STORED_HW, 3), np.uint8)
        for tracklet, rows in zip(harvest, self.rows_of, strict=True):
            self.crops[rows] = [fit(crop, STORED_HW) for crop in tracklet.crops()]
        self.cameras: Ints = np.unique([t.camera for t in harvest], return_inverse=True)[1]
        alone = [[tracklet] for tracklet in harvest]
        pairs = seen_together(alone, LinkSettings().together_s) | told_apart(alone)
        self.strangers: Ints = np.array(sorted(pairs), int).reshape(-1, 2)

    @torch.no_grad()
    def embed(self, network: AttributeNetwork, size_hw: tuple[int, int] | None = None) -> Floats:
        return unit(network.embedding(features_of(network, self.crops, size_hw)).cpu().numpy())

    def centred(self, vectors: Floats) -> Floats:
        cameras = self.cameras[self.owners]
        return unit(vectors - camera_means(vectors, cameras, np.arange(len(vectors))))

    def pooled(self, vectors: Floats) -> Floats:
        return unit(np.add.reduceat(vectors, [rows[0] for rows in self.rows_of]))


def within_limits(harvest: Sequence[Harvested]) -> list[Harvested]:
    """The latest tracklets, the long ones thinned evenly."""
    harvest = harvest[-MAX_TRACKLETS:]
    sizes = np.array([len(t.pictures) for t in harvest])
    most = max(n for n in range(1, 65) if np.minimum(sizes, n).sum() <= MAX_CROPS)
    rows = [np.linspace(0, size - 1, min(size, most)).round().astype(int) for size in sizes]
    return [
        replace(t, pictures=[t.pictures[row] for row in own])
        for t, own in zip(harvest, rows, strict=True)
    ]


def hold_back(harvest: Sequence[Harvested]) -> tuple[list[Harvested], list[Harvested]]:
    """Split into tracklets to train on, and tracklets for the gate."""
    small = len(harvest) < SMALL_HARVEST
    share, block = (SMALL_HELD_BACK_SHARE, BLOCK // 2) if small else (HELD_BACK_SHARE, BLOCK)
    counts: dict[str, int] = defaultdict(int)
    parts: tuple[list[Harvested], list[Harvested]] = [], []
    for tracklet in reversed(harvest):  # the latest have not been in any earlier model's training
        parts[counts[tracklet.camera] % round(block / share) < block].append(tracklet)
        counts[tracklet.camera] += 1
    return parts[0][::-1], parts[1][::-1]
