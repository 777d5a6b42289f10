"""Training the embedding: cluster the tracklets, learn from the clusters, and again."""

import copy
import logging
import math
import time
from collections.abc import Callable
from typing import cast

import numpy as np
import torch
from torch import Tensor

from streamreid.appearance.network import AttributeNetwork
from streamreid.core.arrays import Floats, Image, unit
from trainer.adaptation.clusters import Clusters, cluster
from trainer.adaptation.footage import STORED_HW, Footage
from trainer.adaptation.proxies import Proxies
from trainer.data.augment import augment
from trainer.data.batches import LoadedSet
from trainer.losses import attribute_loss
from trainer.optimisers import make_optimisers, running_mean, take_step
from trainer.precision import avoid_slow_kernels, mixed_precision
from trainer.stages.validation import features_of, to_batch

LEARNING_RATE, WEIGHT_DECAY, WARMUP_STEPS = 1.2e-3, 0.05, 20
FULL_RATE_CROPS = 5000  # a smaller harvest is learned more gently
MAX_EPOCHS, EPOCHS_PER_ROUND, MIN_ROUND_STEPS = 60, 0.8, 20
SMALL_SHARE = 0.8  # this first share of the time runs on smaller crops, which is faster
FROZEN = ("conv1", "bn1", "layer1")  # those of them that the backbone has
COLOUR, ATTRIBUTE_WEIGHT = 0.6, 20.0
AVERAGE_EVERY, AVERAGE_RATE = 4, 0.08
log = logging.getLogger(__name__)

Clusterer = Callable[[Footage, Floats], Clusters]


class Rounds:
    """The attributes are held to the starting model's, and to the labelled set if there is one."""

    def __init__(
        self, network: AttributeNetwork, footage: Footage, labelled: LoadedSet | None = None
    ) -> None:
        self._average = running_mean(network, AVERAGE_RATE, warmup=0.5)
        self._average.update_parameters(network)  # the starting model keeps a share
        self.result = cast(AttributeNetwork, self._average.module)
        self._network, self._footage, self._labelled = copy.deepcopy(network), footage, labelled
        self._device, self._random = network.mean.device, np.random.default_rng(0)
        self._steps, self._epochs = 0, 0.0
        started = time.monotonic()
        with torch.no_grad():
            features = features_of(network, footage.crops)
            self._anchors = network.attribute_probabilities(features)
            self._embeddings = unit(network.embedding(features).cpu().numpy())
        self.pass_s = time.monotonic() - started
        avoid_slow_kernels(self._network.train())
        for name, module in self._network.backbone.named_children():
            module.requires_grad_(name not in FROZEN)
        self._optimisers = make_optimisers(list(self._network.parameters()), "muon", WEIGHT_DECAY)

    def run(self, seconds: float, clusterer: Clusterer = cluster) -> None:
        started, footage = time.monotonic(), self._footage

        def progress() -> float:
            return max((time.monotonic() - started) / max(seconds, 1), self._epochs / MAX_EPOCHS)

        while progress() < 1:
            small = progress() < SMALL_SHARE
            size_hw = STORED_HW if small else self.result.architecture.input_hw
            if self._steps:
                self._embeddings = footage.embed(self.result, size_hw)
            clusters = clusterer(footage, self._embeddings)
            if len(clusters.doubtful) < 2:
                return
            cameras = footage.cameras[footage.owners]
            proxies = Proxies(clusters, cameras, self._embeddings, self._device)
            log.info("%.0f%% done: about %d people", 100 * min(progress(), 1), proxies.people)
            enough = self._epochs + EPOCHS_PER_ROUND, self._steps + MIN_ROUND_STEPS
            while (self._epochs < enough[0] or self._steps < enough[1]) and progress() < 1:
                self._learn(proxies, size_hw, progress())
            if 3 * self.pass_s > seconds - (time.monotonic() - started):  # no time to cluster again
                while progress() < 1:
                    self._learn(proxies, self.result.architecture.input_hw, progress())

    def _learn(self, proxies: Proxies, size_hw: tuple[int, int], progress: float) -> None:
        rows, chosen = proxies.draw(self._random)
        crops, targets = self._with_labelled(self._footage.crops[rows], self._anchors[rows])
        batch = to_batch(augment(crops, size_hw, COLOUR, self._random), self._device)
        with mixed_precision(self._device):
            features = self._network.features(batch)
            embeddings = self._network.embedding(features[: len(rows)]).float()
            logits = self._network.attribute_layers()(features).float()
        loss = proxies.loss(embeddings, chosen) + ATTRIBUTE_WEIGHT * attribute_loss(logits, targets)
        loss.backward()
        self._steps += 1
        self._epochs += len(rows) / len(self._footage.crops)
        gentle = min(1, len(self._footage.crops) / FULL_RATE_CROPS) ** 0.5
        decay = math.cos(math.pi / 2 * min(progress, 1))
        take_step(self._optimisers, LEARNING_RATE * gentle * min(self._steps / WARMUP_STEPS, decay))
        proxies.remember(embeddings.detach(), chosen)
        if self._steps % AVERAGE_EVERY == 0:
            self._average.update_parameters(self._network)

    def _with_labelled(self, crops: Image, targets: Tensor) -> tuple[Image, Tensor]:
        if not self._labelled:
            return crops, targets
        rows = self._labelled.draw(self._random)
        labels = torch.from_numpy(self._labelled.labels[rows]).to(self._device)
        return np.concatenate([crops, self._labelled.crops[rows]]), torch.cat([targets, labels])
