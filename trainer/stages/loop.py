"""What the stages share: the step loop, checkpoints, and the ranks that torchrun starts."""

import json
import logging
import os
import pickle
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from streamreid.appearance.info import ModelInfo
from streamreid.appearance.model_file import save_model
from streamreid.appearance.network import AttributeNetwork
from streamreid.core.errors import InputError
from streamreid.core.files import replacing
from trainer.data.batches import load_set
from trainer.recipe import Recipe

RANK = int(os.environ.get("RANK", 0))
RANKS = int(os.environ.get("WORLD_SIZE", 1))
log = logging.getLogger(__name__)

Row = dict[str, float]
Losses = Callable[[np.random.Generator], dict[str, Tensor]]  # of one batch, by name
OnStep = Callable[[int, int, int], None]  # stage, step, steps


def training_device() -> torch.device:
    """This rank's GPU, or else the CPU."""
    if not torch.cuda.is_available():
        return torch.device("cpu")
    torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))
    return torch.device("cuda")


class _Objective(nn.Module):
    """A stage's losses as a module, as DistributedDataParallel needs."""

    def __init__(self, losses: Losses, parts: Iterable[nn.Module]) -> None:
        super().__init__()
        self.parts = nn.ModuleList(parts)
        self._losses = losses

    def forward(self, random: np.random.Generator) -> dict[str, Tensor]:
        return self._losses(random)


def across_ranks(losses: Losses, *parts: nn.Module) -> Losses:
    """`losses`, with the gradients of `parts` averaged over the ranks."""
    if RANKS == 1:
        return losses
    return DistributedDataParallel(_Objective(losses, parts), find_unused_parameters=True)


class Stage(ABC):
    """A step depends only on the seed and its number, so a killed run resumes exactly."""

    number: int
    info: ModelInfo
    result: AttributeNetwork  # what the model file gets

    def __init__(self, recipe: Recipe, steps: int, checkpoint_steps: int) -> None:
        self.recipe = recipe
        self.steps = steps
        self.step = 0
        self.device = training_device()
        self.held_out = [load_set(s, recipe.data, recipe.stored_hw) for s in recipe.validation]
        self._checkpoint_steps = checkpoint_steps

    @property
    def checkpoint(self) -> Path:
        """The file that a killed run resumes from."""
        return self.recipe.out / f"stage{self.number}.checkpoint"

    @abstractmethod
    def learn(self, random: np.random.Generator) -> Row:
        """Take one step, and return its losses."""

    @abstractmethod
    def validate(self) -> Row:
        """The result's figures on the held-out sets."""

    @abstractmethod
    def parts(self) -> dict[str, Any]:
        """Everything with a `state_dict` that a checkpoint must hold."""

    def run(self, on_step: OnStep = lambda *progress: None) -> None:
        """Take the steps that are left, and save at each checkpoint."""
        self._resume()
        while self.step < self.steps:
            totals: Counter[str] = Counter()
            first = self.step
            started = time.process_time()
            while self.step < min(first + self._checkpoint_steps, self.steps):
                random = np.random.default_rng([self.recipe.seed, self.step, RANK])
                torch.manual_seed(int(random.spawn(1)[0].integers(2**31)))
                totals.update(self.learn(random))
                self.step += 1
                on_step(self.number, self.step, self.steps)
            if RANK == 0:
                row = {
                    name: total / (self.step - first) for name, total in totals.items()
                } | self.validate()
                log.info(
                    "stage %d, step %d: %s",
                    self.number,
                    self.step,
                    ", ".join(f"{k} {v:.3f}" for k, v in row.items()),
                )
                self._save(row | {"step": self.step, "cpu_seconds": time.process_time() - started})
        if RANKS > 1:
            distributed.barrier()

    def _resume(self) -> None:
        path = self.checkpoint
        if not path.exists():
            return
        try:
            state = torch.load(path, map_location=self.device, weights_only=True)
            for name, part in self.parts().items():
                part.load_state_dict(state[name])
        except (
            RuntimeError,
            EOFError,
            OSError,
            KeyError,
            ValueError,
            pickle.UnpicklingError,
        ) as error:
            raise InputError(
                f"{path}: expected a whole checkpoint of this recipe; "
                "delete it to start the stage again"
            ) from error
        self.step = state["step"]
        log.info(
            "stage %d: %s at step %d",
            self.number,
            "resuming" if self.step < self.steps else "already done",
            self.step,
        )

    def _save(self, row: Row) -> None:
        stem = self.recipe.out / f"stage{self.number}"
        for later in range(self.number + 1, 4):  # they were built on weights that no longer stand
            for suffix in (".checkpoint", ".jsonl", ".safetensors"):
                stem.with_name(f"stage{later}{suffix}").unlink(missing_ok=True)
        save_model(self.result, self.info, stem.with_suffix(".safetensors"))
        state = {name: part.state_dict() for name, part in self.parts().items()}
        with replacing(stem.with_suffix(".checkpoint")) as partial:
            torch.save(state | {"step": self.step}, partial)
        with stem.with_suffix(".jsonl").open("a") as curve:
            print(json.dumps(row), file=curve)
