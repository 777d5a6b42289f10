"""Running a recipe's stages in order."""

import logging
from collections.abc import Sequence
from pathlib import Path

import cv2
import torch
from torch import distributed

from streamreid.appearance.info import ModelInfo, read_info
from streamreid.appearance.model_file import load_model, save_model
from streamreid.appearance.network import AttributeNetwork
from streamreid.core.errors import InputError
from trainer.data.batches import load_set
from trainer.evaluation.plots import plot_curves
from trainer.recipe import AttributeTriplets, ImageSet, Recipe, Supervised
from trainer.reshaping import blend, reshaped
from trainer.stages.finishing import finish, vet
from trainer.stages.loop import RANK, RANKS, OnStep, training_device
from trainer.stages.refit import refit
from trainer.stages.supervised import SupervisedStage
from trainer.stages.triplets import TripletStage
from trainer.teacher import teach

log = logging.getLogger(__name__)


def train(
    recipe: Recipe, stages: Sequence[int] = (), on_step: OnStep = lambda *progress: None
) -> Path:
    """Run the given stages, or all that the recipe has, and return the finished model's path.

    A stage starts from the latest earlier one in `recipe.out`, or else from `recipe.start`.
    """
    plans = {1: recipe.stage1, 2: recipe.stage2, 3: recipe.stage3}
    numbers = sorted(set(stages)) or [number for number, plan in plans.items() if plan]
    chosen = {number: plan for number in numbers if (plan := plans.get(number))}
    if not chosen or len(chosen) < len(numbers):
        raise InputError(f"the recipe has no stage{min(set(numbers) - set(chosen), default=1)}")
    torch.set_num_threads(recipe.threads)
    cv2.setNumThreads(recipe.threads)
    if RANKS > 1:
        distributed.init_process_group("nccl" if training_device().type == "cuda" else "gloo")
    try:
        for number, plan in chosen.items():
            _run_stage(number, plan, recipe, on_step)
    finally:
        if RANKS > 1:
            distributed.destroy_process_group()
    path = recipe.out / "model.safetensors"
    if RANK == 0:
        last = recipe.out / f"stage{numbers[-1]}.safetensors"
        network = load_model(last).to(training_device())
        trained, held_out, vetting = (
            [load_set(s, recipe.data, recipe.stored_hw) for s in sets]
            for sets in (chosen[numbers[-1]].sets, recipe.validation, recipe.vetting)
        )
        info = finish(network, read_info(last), trained, held_out)
        save_model(network, vet(network, info, vetting), path)
        plot_curves(sorted(recipe.out.glob("stage?.jsonl")), recipe.out / "curves.png")
    return path


def _first_model(recipe: Recipe) -> Path | None:
    """The recipe's start, refitted if it asks for that. Every rank fits the same weights."""
    if not recipe.refit:
        return recipe.start
    path = recipe.out / "refit.safetensors"
    if path.exists():
        return path
    size = recipe.architecture.colour_size
    if not (recipe.start and size) or read_info(recipe.start).architecture.colour_size:
        raise InputError("refit: needs a colour_size, and a model to start from that has none")
    sets = [load_set(spec, recipe.data, recipe.stored_hw) for spec in recipe.refit.sets]
    trained = load_model(recipe.start)
    if trained.pair_heads or isinstance(trained.neck, torch.nn.Identity):
        raise InputError("refit: cannot keep pair heads, or a backbone's own hidden layers")
    if recipe.refit.ancestor:
        blend(trained, recipe.refit.ancestor, recipe.refit.ancestor_share)
    network = refit(trained.to(training_device()), size, recipe.refit, sets, recipe.seed)
    before = read_info(recipe.start)
    info = ModelInfo(
        architecture=network.architecture,
        training_data=_with_names(before.training_data, recipe.refit.sets),
        stages=before.stages,
        notice=before.notice,
    )
    save_model(network, info, path)
    return path


def _with_names(names: Sequence[str], sets: Sequence[ImageSet]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*names, *(spec.name for spec in sets)]))


def _run_stage(
    number: int, plan: Supervised | AttributeTriplets, recipe: Recipe, on_step: OnStep
) -> None:
    torch.manual_seed(recipe.seed)
    earlier = [
        path for n in range(1, number) if (path := recipe.out / f"stage{n}.safetensors").exists()
    ]
    start = earlier[-1] if earlier else _first_model(recipe)
    if start:
        network = reshaped(start, recipe.architecture)
        before = read_info(start)
    elif number == 1:
        network = AttributeNetwork(recipe.architecture, recipe.pretrained)
        before = ModelInfo(architecture=recipe.architecture)
    else:
        raise InputError(
            f"stage {number} needs a model to start from: run stage 1 first, or give --start"
        )
    info = ModelInfo(
        architecture=recipe.architecture,
        training_data=_with_names(before.training_data, plan.sets),
        stages=(*before.stages, number),
        notice=recipe.notice or before.notice,
    )
    sets = [load_set(spec, recipe.data, recipe.stored_hw) for spec in plan.sets]
    if isinstance(plan, Supervised):
        teach(recipe.teacher, sets, recipe.out / "teacher.cache", training_device())
        SupervisedStage(number, recipe, plan, network, info, sets).run(on_step)
    else:
        TripletStage(recipe, plan, network, info, sets).run(on_step)
