"""Backbones by name, from timm or torchvision."""

import logging
from collections import OrderedDict

import timm
import torch
import torchvision
from torch import Tensor, nn

from streamreid.appearance.info import Architecture
from streamreid.core.errors import ModelError, first_line

TORCHVISION = "torchvision:"


def make_backbone(
    architecture: Architecture, pretrained: bool
) -> tuple[nn.Module, int, nn.Module | None]:
    """Return a module that gives a list of feature maps, and the last map's channels.

    AlexNet and VGG also bring their two fully connected layers, which read the whole map.
    """
    name = architecture.backbone
    hidden = None
    logging.getLogger("timm").setLevel(logging.ERROR)  # it warns of the classifier that we drop
    try:
        if name.startswith(TORCHVISION):
            backbone, hidden = _from_torchvision(name.removeprefix(TORCHVISION), pretrained)
        elif ":" in name:  # a model file must not be able to name a place to download from
            raise ValueError("expected a timm name, or torchvision:NAME")
        else:
            backbone = timm.create_model(
                name, pretrained, features_only=True, out_indices=[architecture.last_stage]
            )
        for part in architecture.stride_one:
            for layer in backbone.get_submodule(part).modules():
                if isinstance(layer, nn.Conv2d):
                    layer.stride = (1, 1)
        with torch.no_grad():
            channels = backbone.eval()(torch.zeros(1, 3, *architecture.input_hw))[-1].shape[1]
    except (OSError, RuntimeError, ValueError, AttributeError, AssertionError) as error:
        raise ModelError(f"backbone {name}: {first_line(error)}") from error
    if hidden and (architecture.stripes, architecture.hidden_size) != (1, 4096):
        raise ModelError(f"backbone {name}: needs stripes: 1 and hidden_size: 4096")
    return backbone.train(), channels, hidden


def _from_torchvision(name: str, pretrained: bool) -> tuple[nn.Module, nn.Module | None]:
    model = torchvision.models.get_model(name, weights="DEFAULT" if pretrained else None)
    if isinstance(model, torchvision.models.AlexNet | torchvision.models.VGG):
        whole_map = model.features, model.avgpool, nn.Flatten(), nn.Unflatten(1, (-1, 1, 1))
        return _AsList(*whole_map), model.classifier[:-1]
    if hasattr(model, "features"):
        return _AsList(model.features), None
    layers = {
        n: layer
        for n, layer in model.named_children()
        if n not in ("avgpool", "fc", "AuxLogits", "dropout")
    }
    return _AsList(OrderedDict(layers)), None


class _AsList(nn.Sequential):
    def forward(self, input: Tensor) -> list[Tensor]:
        return [super().forward(input)]
