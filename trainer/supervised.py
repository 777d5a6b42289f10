"""Stage 1: train the whole network on attribute labels and identities."""

import copy
import json
import math
import time
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from streamreid.appearance.info import ModelInfo
from streamreid.appearance.model_file import save_model
from streamreid.appearance.network import AttributeNetwork
from trainer.augment import augment
from trainer.batches import STORED_HW, LoadedSet
from trainer.losses import IdentityLoss, attribute_loss, triplet_loss
from trainer.muon import Muon
from trainer.precision import avoid_slow_kernels, has_bfloat16
from trainer.recipe import Recipe
from trainer.validation import validate

AVERAGE_EVERY, AVERAGE_RATE = 8, 0.02


class SupervisedRun:
    """One resumable run. A step's batch depends only on the seed and the step's number."""

    def __init__(self, recipe: Recipe) -> None:
        torch.manual_seed(recipe.seed)
        torch.set_num_threads(recipe.threads)
        self.recipe, self.plan = recipe, recipe.stage1
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.sets = [LoadedSet(spec, recipe.data) for spec in self.plan.sets]
        self.held_out = [LoadedSet(spec, recipe.data) for spec in recipe.validation]
        self.network = AttributeNetwork(recipe.architecture, pretrained=True)
        self.network.to(self.device, memory_format=torch.channels_last)
        self.average = copy.deepcopy(self.network).eval()
        avoid_slow_kernels(self.network)
        size = recipe.architecture.embedding_size
        self.identities = nn.ModuleList(
            IdentityLoss(len(s.rows_of) if s.spec.crops_per_person > 1 else 1, size)
            for s in self.sets
        ).to(self.device)
        weights = [*self.network.parameters(), *self.identities.parameters()]
        filters = [
            w for w in weights if self.plan.optimiser == "muon" and w.dim() == 4 and w.shape[1] > 3
        ]
        weights = [w for w in weights if not any(w is other for other in filters)]
        groups = [
            {"params": [w for w in weights if w.dim() > 1], "weight_decay": self.plan.weight_decay},
            {"params": [w for w in weights if w.dim() <= 1], "weight_decay": 0.0},
        ]
        self.optimisers: list[torch.optim.Optimizer] = [torch.optim.AdamW(groups, fused=True)]
        if filters:
            dtype = torch.bfloat16 if has_bfloat16(self.device) else torch.float32
            self.optimisers.append(Muon(filters, self.plan.weight_decay, dtype))
        self.step = 0

    def train(self, report: Callable[[dict[str, float]], None]) -> None:
        self._resume()
        totals: dict[str, float] = {}
        started, first = time.process_time(), self.step
        while self.step < self.plan.steps:
            for name, value in self._train_step().items():
                totals[name] = totals.get(name, 0.0) + value
            if self.step % self.plan.checkpoint_steps == 0 or self.step == self.plan.steps:
                row = {name: total / (self.step - first) for name, total in totals.items()}
                row |= validate(self.average, self.held_out, self._size_hw(self.step - 1))
                row |= {"step": self.step, "cpu_seconds": time.process_time() - started}
                self._save(row)
                report(row)
                totals, started, first = {}, time.process_time(), self.step

    def _size_hw(self, step: int) -> tuple[int, int]:
        small = step < self.plan.small_share * self.plan.steps
        return STORED_HW if small else self.recipe.architecture.input_hw

    def _train_step(self) -> dict[str, float]:
        plan = self.plan
        warmth = min(1.0, (self.step + 1) / plan.warmup_steps)
        for group in (group for each in self.optimisers for group in each.param_groups):
            group["lr"] = (
                plan.learning_rate * warmth * math.cos(math.pi / 2 * self.step / plan.steps) ** 2
            )
        if self.step >= plan.freeze_after * plan.steps:
            for name in plan.freeze:
                self.network.backbone.get_submodule(name).requires_grad_(False)
        losses = self._losses()
        total = (
            plan.identity_weight * losses["identity"]
            + plan.triplet_weight * losses["triplet"]
            + plan.attribute_weight * losses["attributes"]
        )
        total.backward()
        for optimiser in self.optimisers:
            optimiser.step()
            optimiser.zero_grad()
        self.step += 1
        if self.step % AVERAGE_EVERY == 0 or self.step == plan.steps:
            self._update_average()
        return {name: loss.item() for name, loss in losses.items()}

    def _losses(self) -> dict[str, Tensor]:
        random = np.random.default_rng([self.recipe.seed, self.step])
        drawn = [(source, source.draw(random)) for source in self.sets]
        crops = np.concatenate([source.crops[rows] for source, rows in drawn])
        labels = np.concatenate([source.labels[rows] for source, rows in drawn])
        crops = augment(crops, self._size_hw(self.step), self.plan.colour, random)
        batch = torch.from_numpy(crops).to(self.device).permute(0, 3, 1, 2).float()
        with torch.autocast(self.device.type, torch.bfloat16, enabled=has_bfloat16(self.device)):
            embeddings, logits = self.network(batch)
        identity = triplet = torch.zeros((), device=self.device)
        parts = embeddings.float().split([len(rows) for _, rows in drawn])
        # People are compared within their own set only: telling sets apart teaches nothing.
        for (source, rows), part, classify in zip(drawn, parts, self.identities, strict=True):
            if source.spec.crops_per_person > 1:
                people = torch.from_numpy(source.people[rows]).to(self.device)
                identity = identity + classify(part, people) * len(rows) / len(crops)
                triplet = triplet + triplet_loss(part, people) * len(rows) / len(crops)
        attributes = attribute_loss(logits.float(), torch.from_numpy(labels).to(self.device))
        return {"identity": identity, "triplet": triplet, "attributes": attributes}

    @torch.no_grad()
    def _update_average(self) -> None:
        """A running mean of the weights is a usable model long before the schedule ends."""
        rate = max(AVERAGE_RATE, min(1.0, 8 * AVERAGE_EVERY / self.step))
        current = self.network.state_dict()
        for name, value in self.average.state_dict().items():
            if value.is_floating_point():
                value.lerp_(current[name], rate)

    def _parts(self) -> dict[str, nn.Module | torch.optim.Optimizer]:
        return {
            "network": self.network,
            "average": self.average,
            "identities": self.identities,
            **{type(each).__name__: each for each in self.optimisers},
        }

    def _resume(self) -> None:
        path = self.recipe.out / "stage1.checkpoint"
        if path.exists():
            state = torch.load(path, map_location=self.device)
            for name, part in self._parts().items():
                part.load_state_dict(state[name])
            self.step = state["step"]

    def _save(self, row: dict[str, float]) -> None:
        out = self.recipe.out
        size = {"input_hw": self._size_hw(self.step - 1)}
        info = ModelInfo(
            architecture=self.recipe.architecture.model_copy(update=size),
            training_data=tuple(source.spec.name for source in self.sets),
            stages=(1,),
            notice=self.recipe.notice,
        )
        save_model(self.average, info, out / "stage1.safetensors")
        state = {name: part.state_dict() for name, part in self._parts().items()}
        torch.save(state | {"step": self.step}, out / "stage1.partial")
        (out / "stage1.partial").replace(out / "stage1.checkpoint")
        with (out / "stage1.jsonl").open("a") as log:
            print(json.dumps(row), file=log)
