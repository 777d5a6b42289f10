"""What the stages share: the step loop, checkpoints, and the ranks that torchrun starts."""

import json
import logging
import os
import pickle
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor, distributed

from streamreid.appearance.info import ModelInfo
from streamreid.appearance.model_file import save_model
from streamreid.appearance.network import AttributeNetwork
from streamreid.core.errors import InputError
from streamreid.core.files import replacing
from trainer.data.batches import load_set
from trainer.recipe import Recipe

RANK, RANKS = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
log = logging.getLogger(__name__)

Row = dict[str, float]
OnStep = Callable[[int, int, int], None]  # stage, step, steps


def training_device() -> torch.device:
    if not torch.cuda.is_available():
        return torch.device("cpu")
    torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))
    return torch.device("cuda")


def average_gradients(weights: Iterable[Tensor]) -> None:
    gradients = [weight.grad for weight in weights if weight.grad is not None]
    if RANKS > 1:
        joined = torch.cat([gradient.flatten() for gradient in gradients]) / RANKS
        distributed.all_reduce(joined)
        for gradient, part in zip(
            gradients, joined.split([g.numel() for g in gradients]), strict=True
        ):
            gradient.copy_(part.view(gradient.shape))


class Stage(ABC):
    """A step depends only on the seed and its number, so a killed run resumes exactly."""

    number: int
    info: ModelInfo
    result: AttributeNetwork  # what the model file gets

    def __init__(self, recipe: Recipe, steps: int, checkpoint_steps: int) -> None:
        self.recipe, self.steps, self.step = recipe, steps, 0
        self.device = training_device()
        self.held_out = [load_set(s, recipe.data, recipe.stored_hw) for s in recipe.validation]
        self._checkpoint_steps = checkpoint_steps

    @abstractmethod
    def learn(self, random: np.random.Generator) -> Row:
        """Take one step, and return its losses."""

    @abstractmethod
    def validate(self) -> Row: ...

    @abstractmethod
    def parts(self) -> dict[str, Any]:
        """Everything with a `state_dict` that a checkpoint must hold."""

    def run(self, on_step: OnStep = lambda *progress: None) -> None:
        self._resume()
        while self.step < self.steps:
            totals: Counter[str] = Counter()
            first, started = self.step, time.process_time()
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
        path = self.recipe.out / f"stage{self.number}.checkpoint"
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
