"""Carrying a trained model's weights into another shape, and averaging them with an ancestor's."""

from pathlib import Path

import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor
from torch.nn import functional

from streamreid.appearance.info import Architecture
from streamreid.appearance.model_file import load_model
from streamreid.appearance.network import AttributeNetwork
from streamreid.core.errors import InputError

State = dict[str, Tensor]


def reshaped(start: Path, architecture: Architecture) -> AttributeNetwork:
    """A model may go on at another input size, with more blocks, and with narrower ones."""
    before = load_model(start)
    change = {
        "input_hw": architecture.input_hw,
        "extra_blocks": max(before.architecture.extra_blocks, architecture.extra_blocks),
        "extra_width": architecture.extra_width or before.architecture.extra_width,
    }
    if before.architecture.model_copy(update=change) != architecture:
        raise InputError(f"{start}: its architecture is not the recipe's")
    state = before.state_dict()
    if width := architecture.extra_width:
        for block in _blocks(before):
            scale = state[f"{block}.bn1.weight"]
            if width > len(scale):
                raise InputError(f"{start}: its blocks are narrower than the recipe's extra_width")
            activity = (scale.abs() + state[f"{block}.bn1.bias"]).relu()
            effect = activity * state[f"{block}.conv2.weight"].square().sum((0, 2, 3)).sqrt()
            state |= _pruned(state, block, effect.topk(width).indices.sort().values)
    network = AttributeNetwork(architecture)
    network.load_state_dict(state, strict=False)
    return network.eval()


def blend(network: AttributeNetwork, ancestor: Path, share: float) -> None:
    """Move the weights this share of the way back to a model that they were trained from.

    Of a block that has been pruned since, the ancestor gives the channels most like those left.
    """
    before = load_model(ancestor)
    width = {"extra_width": network.architecture.extra_width}
    if before.architecture.model_copy(update=width) != network.architecture:
        raise InputError(f"{ancestor}: its architecture is not that of the recipe's start")
    own = network.state_dict()
    other = before.state_dict()
    for block in _blocks(network):
        ours, theirs = (
            functional.normalize(state[f"{block}.conv1.weight"].flatten(1))
            for state in (own, other)
        )
        kept = linear_sum_assignment((ours @ theirs.T).numpy(), maximize=True)[1]
        other |= _pruned(other, block, torch.from_numpy(kept))
    for name, value in own.items():
        if value.is_floating_point():
            value.lerp_(other[name], share)


def _blocks(network: AttributeNetwork) -> list[str]:
    return [f"deepen.{number}" for number in range(network.architecture.extra_blocks)]


def _pruned(state: State, block: str, kept: Tensor) -> State:
    """A residual block's tensors, with only these of its inner channels."""
    inner = ("conv1.weight", "bn1.weight", "bn1.bias", "bn1.running_mean", "bn1.running_var")
    pruned = {f"{block}.{name}": state[f"{block}.{name}"][kept] for name in inner}
    return pruned | {f"{block}.conv2.weight": state[f"{block}.conv2.weight"][:, kept]}
