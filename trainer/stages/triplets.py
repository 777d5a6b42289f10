"""Stage 2: teach the attribute layers that one person has one set of attributes."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from streamreid.appearance.info import ModelInfo
from streamreid.appearance.network import AttributeNetwork
from streamreid.core.arrays import Floats, Ints
from trainer.data.batches import LoadedSet
from trainer.losses import attribute_triplet_loss
from trainer.recipe import AttributeTriplets, Recipe
from trainer.stages.loop import Row, Stage, across_ranks
from trainer.stages.validation import features_of, held_out_map

POSITIVE_CANDIDATES = 8
NEGATIVE_CANDIDATES = 64


def top_attributes(probabilities: Tensor, p: int) -> Tensor:
    """Each row's p most confident attributes set to 1."""
    return torch.zeros_like(probabilities).scatter(1, probabilities.topk(p).indices, 1.0)


def mine(initial: Floats, people: Ints, count: int, random: np.random.Generator) -> Ints:
    """(3, count) rows: a random anchor, its person with the most different attributes among a few
    candidates, and another person with the most similar."""
    order = np.argsort(people, kind="stable")
    sizes = np.bincount(people)
    anchors = random.integers(len(people), size=count)
    own = people[anchors, None]
    positives = order[
        (sizes.cumsum() - sizes)[own]
        + random.integers(sizes[own], size=(count, POSITIVE_CANDIDATES))
    ]
    negatives = random.integers(len(people), size=(count, NEGATIVE_CANDIDATES))

    def shared(candidates: Ints) -> Floats:
        return np.asarray(np.einsum("na,nca->nc", initial[anchors], initial[candidates]))

    best_negative = np.where(people[negatives] == own, -1, shared(negatives)).argmax(axis=1)
    rows = np.arange(count)
    return np.stack(
        [anchors, positives[rows, shared(positives).argmin(axis=1)], negatives[rows, best_negative]]
    )


class TripletStage(Stage):
    """Only the fully connected layers learn, so the backbone runs once over the pictures."""

    number = 2

    def __init__(
        self,
        recipe: Recipe,
        plan: AttributeTriplets,
        network: AttributeNetwork,
        info: ModelInfo,
        sets: list[LoadedSet],
    ) -> None:
        super().__init__(recipe, plan.steps, plan.checkpoint_steps)
        self.info = info
        self._plan = plan
        self.result = network.to(self.device).eval()
        self._sets = sets
        self._features = [features_of(network, source.crops) for source in self._sets]
        self._held_out_features = [features_of(network, source.crops) for source in self.held_out]
        with torch.no_grad():
            self._initial = [
                top_attributes(network.attribute_probabilities(f), plan.p) for f in self._features
            ]
        self._layers = network.attribute_layers()
        self._optimiser = torch.optim.Adam(self._layers.parameters(), plan.learning_rate)
        self._shared_losses = across_ranks(self._losses, self._layers)

    def parts(self) -> dict[str, object]:
        return {"layers": self._layers, "optimiser": self._optimiser}

    def validate(self) -> Row:
        return held_out_map(self.held_out, self._held_out_features, self._predict)

    def learn(self, random: np.random.Generator) -> Row:
        losses = self._shared_losses(random)
        self._optimiser.zero_grad()
        losses["attribute triplet"].backward()
        self._optimiser.step()
        return {name: loss.item() for name, loss in losses.items()}

    def _losses(self, random: np.random.Generator) -> dict[str, Tensor]:
        plan = self._plan
        turn = self.step % len(self._sets)
        initial = self._initial[turn]
        rows = torch.from_numpy(
            mine(initial.cpu().numpy(), self._sets[turn].people, plan.triplets_per_batch, random)
        )
        anchored = initial[rows] if plan.layer == "attributes" else None
        loss = attribute_triplet_loss(
            self._predict(self._features[turn][rows]), anchored, plan.theta, plan.gamma
        )
        return {"attribute triplet": loss}

    def _predict(self, features: Tensor) -> Tensor:
        if self._plan.layer == "fc7":
            return functional.normalize(self.result.attribute_hidden(features), dim=-1)
        return self.result.attribute_probabilities(features)
