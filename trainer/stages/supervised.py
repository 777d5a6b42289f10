"""Stages 1 and 3: sigmoid cross-entropy on attributes, with the identity losses beside it."""

import copy
import math
from collections import defaultdict
from contextlib import ExitStack

import numpy as np
import torch
from torch import Tensor, nn

from streamreid.appearance.info import ModelInfo
from streamreid.appearance.network import AttributeNetwork
from streamreid.core.errors import InputError
from trainer.data.augment import augment, from_the_waist_up
from trainer.data.batches import LoadedSet
from trainer.losses import IdentityLoss, attribute_loss, triplet_loss, verification_loss
from trainer.optimisers import follow, make_optimisers, take_step
from trainer.precision import avoid_slow_kernels, mixed_precision
from trainer.recipe import Recipe, Supervised
from trainer.stages.loop import Row, Stage, average_gradients
from trainer.stages.validation import features_of, held_out_map, to_batch
from trainer.styles import mix_styles

AVERAGE_EVERY, AVERAGE_RATE = 8, 0.02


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
        self.number, self.info, self._plan = number, info, plan
        self._sets = sets
        self._network = network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.result = copy.deepcopy(network).eval()
        if number == 3:
            self._label_the_rest()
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
        self._weights = [*network.parameters(), *self._identities.parameters()]
        self._optimisers = make_optimisers(self._weights, plan.optimiser, plan.weight_decay)
        if number == 1 and recipe.start:
            self._start_identities()

    def parts(self) -> dict[str, object]:
        modules = {"network": self._network, "average": self.result, "identities": self._identities}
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
        plan, progress = self._plan, self.step / self.steps
        rate = (
            plan.learning_rate
            * min(1.0, (self.step + 1) / plan.warmup_steps)
            * math.cos(math.pi / 2 * progress * plan.decay_share) ** 2
        )
        for name in plan.freeze if progress >= plan.freeze_after else ():
            self._network.backbone.get_submodule(name).requires_grad_(False)
        losses = self._losses(random)
        torch.stack(
            [getattr(plan, f"{name}_weight") * loss for name, loss in losses.items()]
        ).sum().backward()
        average_gradients(self._weights)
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
            logits.float(), torch.from_numpy(labels).to(self.device)
        )
        parts = views.float().split([len(rows) for _, rows in drawn], dim=1)
        # People are compared within their own set only: telling sets apart teaches nothing.
        for (source, rows), part, classify in zip(drawn, parts, self._identities, strict=True):
            if source.spec.crops_per_person > 1 and not self._plan.attributes_only:
                people, share = (
                    torch.from_numpy(source.people[rows]).to(self.device),
                    len(rows) / len(crops),
                )
                losses["triplet"] += share * triplet_loss(part[0], people)
                if source.spec.recoloured:  # each batch makes other people, so they have no class
                    continue
                by_view = classify(part, people)
                losses["identity"] += share * by_view[0]
                if self._plan.stripe_weight:
                    losses["stripe"] += share * by_view[1:].mean()
                if self._network.pair_heads:
                    losses["verification"] += share * verification_loss(
                        self._network.pair_heads.verification, part[0], people
                    )
        return losses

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
            if source.spec.crops_per_person > 1 and not source.spec.recoloured:
                rows = np.concatenate(
                    [np.resize(rows[:: len(rows) // 4 + 1], 4) for rows in source.rows_of]
                )
                rows, places = np.unique(rows, return_inverse=True)
                features = features_of(self.result, source.crops[rows], self._size_hw(0))
                views = self._views(self.result, features[torch.from_numpy(places)])
                means = views.unflatten(1, (-1, 4)).mean(2)
                classify.get_parameter("centres").copy_(nn.functional.normalize(means, dim=2))

    @torch.no_grad()
    def _update_average(self) -> None:
        """A running mean of the weights is a usable model long before the schedule ends."""
        rate = max(AVERAGE_RATE, min(1.0, 8 * AVERAGE_EVERY / (self.step + 1)))
        if self._network.pair_heads and not self._plan.attributes_only:
            self._network.pair_heads.classes = (
                self._identities[0].get_parameter("centres")[0].detach().clone()
            )
            self.result.pair_heads.classes = self._network.pair_heads.classes.clone()  # type: ignore[union-attr]
        follow(self.result, self._network, rate)
