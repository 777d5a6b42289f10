"""One backbone, two outputs: an identity embedding and attribute logits."""

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from streamreid.appearance.info import Architecture

IMAGENET_MEAN, IMAGENET_DEVIATION = (123.7, 116.3, 103.5), (58.4, 57.1, 57.4)


class AttributeNetwork(nn.Module):
    """Takes (N, 3, H, W) RGB in 0..255; gives (N, D) embeddings and (N, A) attribute logits."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, architecture: Architecture, pretrained: bool = False) -> None:
        super().__init__()
        self.architecture = architecture
        self.register_buffer("mean", torch.tensor(IMAGENET_MEAN).view(1, 3, 1, 1))
        self.register_buffer("deviation", torch.tensor(IMAGENET_DEVIATION).view(1, 3, 1, 1))
        self.backbone, channels = _backbone(architecture, pretrained)
        self.widen = nn.Sequential()
        if wide := architecture.widen_to:
            layers = nn.Conv2d(channels, wide, 1, bias=False), nn.BatchNorm2d(wide), nn.ReLU(True)
            self.widen, channels = nn.Sequential(*layers), wide
        width = channels * architecture.stripes
        self.neck = nn.BatchNorm1d(width)
        self.embedding = nn.Sequential(
            nn.Linear(width, architecture.embedding_size, bias=False),
            nn.BatchNorm1d(architecture.embedding_size, affine=False),
        )
        self.attribute_hidden = nn.Sequential(nn.Linear(width, architecture.hidden_size), nn.ReLU())
        self.attribute_logits = nn.Linear(architecture.hidden_size, len(architecture.attributes))

    def features(self, crops_rgb: Tensor) -> Tensor:
        """The pooled backbone features that both heads read."""
        maps = self.widen(self.backbone((crops_rgb - self.mean) / self.deviation)[-1])
        rows = maps.shape[2] // self.architecture.stripes
        window = (int(rows), int(maps.shape[3]))
        pooled = functional.avg_pool2d(maps, window) + functional.max_pool2d(maps, window)
        return self.neck(pooled.flatten(1))

    def forward(self, crops_rgb: Tensor) -> tuple[Tensor, Tensor]:
        features = self.features(crops_rgb)
        return self.embedding(features), self.attribute_logits(self.attribute_hidden(features))


def _backbone(architecture: Architecture, pretrained: bool) -> tuple[nn.Module, int]:
    """Return a module whose last output is the final feature map, and that map's channels."""
    backbone = timm.create_model(
        architecture.backbone,
        pretrained=pretrained,
        features_only=True,
        out_indices=[architecture.last_stage],
    )
    for name in architecture.stride_one:
        for layer in backbone.get_submodule(name).modules():
            if isinstance(layer, nn.Conv2d):
                layer.stride = (1, 1)
    return backbone, backbone.feature_info.channels()[-1]
