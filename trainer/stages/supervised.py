"""Stages 1 and 3: sigmoid cross-entropy on attributes, with the identity losses beside it."""

import math
from collections import defaultdict
from contextlib import ExitStack
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from streamreid.appearance.info import ModelInfo
from streamreid.appearance.network import AttributeNetwork
from streamreid.core.errors import InputError
from trainer.data.augment import augment, degrade, from_the_waist_up
from trainer.data.batches import LoadedSet
from trainer.losses import IdentityLoss, attribute_loss, triplet_loss, verification_loss
from trainer.optimisers import make_optimisers, running_mean, take_step
from trainer.precision import avoid_slow_kernels, mixed_precision
from trainer.recipe import Recipe, Supervised
from trainer.stages.loop import Row, Stage, across_ranks
from trainer.stages.validation import features_of, held_out_map, to_batch
from trainer.styles import mix_styles

AVERAGE_EVERY = 8
AVERAGE_RATE = 0.02
RAREST = 0.01  # a rarer attribute is weighed as if this share of people had it


def _odds_against(sets: list[LoadedSet]) -> Tensor:
    """Of each attribute, among the sets' people; 1 for those that most people have."""
    labels = np.concatenate([s.labels[[rows[0] for rows in s.rows_of]] for s in sets])
    shares = torch.from_numpy(labels).nanmean(dim=0).nan_to_num(0.5).clamp(RAREST, 0.5)
    return (1 - shares) / shares


class SupervisedStage(Stage):
    """Stage 3 first lets the network label the pictures that have no attribute labels."""

    def __init__(
        self,
        number: int,
        recipe: Recipe,
        plan: Supervised,
        network: AttributeNetwork,
        info: ModelInfo,
        sets: list[LoadedSet],
    ) -> None:
        super().__init__(recipe, plan.steps, plan.checkpoint_steps)
        self.number = number
        self.info = info
        self._plan = plan
        self._sets = sets
        self._network = network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._average = running_mean(network, AVERAGE_RATE)
        self.result = cast(AttributeNetwork, self._average.module)
        if number == 3:
            self._label_the_rest()
        self._boost = _odds_against(sets).to(self.device) ** plan.balance
        if unknown := {*plan.freeze, *plan.mix_styles} - set(
            dict(network.backbone.named_modules())
        ):
            raise InputError(f"stage{number}: the backbone has no module {min(unknown)}")
        avoid_slow_kernels(network)
        network.train(not plan.attributes_only)
        if plan.attributes_only:
            network.requires_grad_(False)
            network.attribute_layers().requires_grad_(True).train()
        size = network.architecture.embedding_size
        counts = [len(s.rows_of) if s.spec.crops_per_person > 1 else 1 for s in self._sets]
        views = 1 + network.architecture.stripes * bool(plan.stripe_weight)
        self._identities = nn.ModuleList(IdentityLoss(views, count, size) for count in counts)
        self._identities.to(self.device)
        weights = [*network.parameters(), *self._identities.parameters()]
        self._optimisers = make_optimisers(weights, plan.optimiser, plan.weight_decay)
        if number == 1 and recipe.start and not self.checkpoint.exists():
            self._start_identities()
        self._shared_losses = across_ranks(self._losses, network, self._identities)

    def parts(self) -> dict[str, object]:
        modules = {
            "network": self._network,
            "average": self._average,
            "identities": self._identities,
        }
        return {**modules, **{type(each).__name__: each for each in self._optimisers}}

    def validate(self) -> Row:
        features = [
            features_of(self.result, source.crops, self._size_hw(self.step - 1))
            for source in self.held_out
        ]
        by_identity = self._plan.identity_weight and not self._plan.attributes_only
        return held_out_map(
            self.held_out,
            features,
            self.result.embedding if by_identity else self.result.attribute_probabilities,
        )

    def learn(self, random: np.random.Generator) -> Row:
        plan = self._plan
        progress = self.step / self.steps
        rate = (
            plan.learning_rate
            * min(1.0, (self.step + 1) / plan.warmup_steps)
            * math.cos(math.pi / 2 * progress * plan.decay_share) ** 2
        )
        for name in plan.freeze if progress >= plan.freeze_after else ():
            self._network.backbone.get_submodule(name).requires_grad_(False)
        losses = self._shared_losses(random)
        torch.stack(
            [getattr(plan, f"{name}_weight") * loss for name, loss in losses.items()]
        ).sum().backward()
        take_step(self._optimisers, rate)
        if (self.step + 1) % AVERAGE_EVERY == 0 or self.step + 1 == self.steps:
            self._update_average()
        return {name: loss.item() for name, loss in losses.items()}

    def _size_hw(self, step: int) -> tuple[int, int]:
        small = step < self._plan.small_share * self.steps
        return self.recipe.stored_hw if small else self._network.architecture.input_hw

    def _losses(self, random: np.random.Generator) -> dict[str, Tensor]:
        drawn = [(source, source.draw(random)) for source in self._sets]
        crops = np.concatenate([source.crops_of(rows, random) for source, rows in drawn])
        crops = from_the_waist_up(crops, self._plan.waist_up, random)
        crops = degrade(crops, self._plan.degraded, random)
        labels = np.concatenate([source.labels[rows] for source, rows in drawn])
        batch = to_batch(
            augment(crops, self._size_hw(self.step), self._plan.colour, random), self.device
        )
        with mixed_precision(self.device), ExitStack() as hooks:
            for name in self._plan.mix_styles:
                hooks.enter_context(
                    self._network.backbone.get_submodule(name).register_forward_hook(mix_styles)
                )
            features = nn.functional.dropout(self._network.features(batch), self._plan.dropout)
            logits = self._network.attribute_layers()(features)
            views = self._views(self._network, features)
        losses: dict[str, Tensor] = defaultdict(lambda: torch.zeros((), device=self.device))
        losses["attribute"] = attribute_loss(
            logits.float(), torch.from_numpy(labels).to(self.device), self._boost
        )
        parts = views.float().split([len(rows) for _, rows in drawn], dim=1)
        # People are compared within their own set only: telling sets apart teaches nothing.
        for (source, rows), part, classify in zip(drawn, parts, self._identities, strict=True):
            if source.spec.crops_per_person > 1 and not self._plan.attributes_only:
                people = torch.from_numpy(source.people[rows]).to(self.device)
                share = len(rows) / len(crops)
                losses["triplet"] += share * triplet_loss(part[0], people)
                by_view = classify(part, people)
                losses["identity"] += share * by_view[0]
                if self._plan.stripe_weight:
                    losses["stripe"] += share * by_view[1:].mean()
                if self._network.pair_heads:
                    losses["verification"] += share * verification_loss(
                        self._network.pair_heads.verification, part[0], people
                    )
        return dict(losses)

    def _views(self, network: AttributeNetwork, features: Tensor) -> Tensor:
        """(V, N, D): the embeddings, then each stripe's if those are trained."""
        whole = network.embedding(features)[None]
        if not self._plan.stripe_weight:
            return whole
        return torch.cat([whole, network.stripe_embeddings(features)])

    @torch.no_grad()
    def _label_the_rest(self) -> None:
        for source in self._sets:
            if (rows := np.isnan(source.labels).any(axis=1)).any():
                probabilities = self.result.attribute_probabilities(
                    features_of(self.result, source.crops[rows])
                )
                known = source.labels[rows]
                source.labels[rows] = np.where(
                    np.isnan(known), probabilities.cpu().numpy() > 0.5, known
                )

    @torch.no_grad()
    def _start_identities(self) -> None:
        """Random classes would wreck a trained embedding, so start each at its person's mean."""
        for source, classify in zip(self._sets, self._identities, strict=True):
            if source.spec.crops_per_person > 1:
                rows = np.concatenate(
                    [np.resize(rows[:: len(rows) // 4 + 1], 4) for rows in source.rows_of]
                )
                rows, places = np.unique(rows, return_inverse=True)
                crops = source.crops_of(rows, np.random.default_rng(self.recipe.seed))
                features = features_of(self.result, crops, self._size_hw(0))
                views = self._views(self.result, features[torch.from_numpy(places)])
                means = views.unflatten(1, (-1, 4)).mean(2)
                classify.get_parameter("centres").copy_(nn.functional.normalize(means, dim=2))

    @torch.no_grad()
    def _update_average(self) -> None:
        """A running mean of the weights is a usable model long before the schedule ends."""
        if self._network.pair_heads and not self._plan.attributes_only:
            self._network.pair_heads.classes = (
                self._identities[0].get_parameter("centres")[0].detach().clone()
            )
            self.result.pair_heads.classes = self._network.pair_heads.classes.clone()  # type: ignore[union-attr]
        self._average.update_parameters(self._network)
