"""One backbone, two outputs: an identity embedding and attribute logits."""

import torch
from timm.models.resnet import BasicBlock
from torch import Tensor, nn
from torch.nn import functional

from streamreid.appearance.backbones import make_backbone
from streamreid.appearance.colours import ColourFeatures
from streamreid.appearance.info import IMAGENET_DEVIATION, IMAGENET_MEAN, Architecture


class PairHeads(nn.Module):
    """Verification says if two embeddings are one person; identification names a trained one."""

    classes: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.verification = nn.Linear(size, 1)
        # It starts as a plain distance. Random weights would reward differing, and unlearn slowly.
        nn.init.constant_(self.verification.weight, -6 / size)
        nn.init.constant_(self.verification.bias, 8)
        self.register_buffer("classes", torch.zeros(1, size))
        self.register_load_state_dict_pre_hook(PairHeads._make_room)

    def _make_room(self, state: dict[str, Tensor], prefix: str, *_: object) -> None:
        self.classes = self.classes.new_zeros(state[f"{prefix}classes"].shape)


def _extra_block(channels: int, inner: int) -> BasicBlock:
    block = BasicBlock(channels, channels)
    block.conv1 = nn.Conv2d(channels, inner, 3, padding=1, bias=False)
    block.bn1 = nn.BatchNorm2d(inner)
    block.conv2 = nn.Conv2d(inner, channels, 3, padding=1, bias=False)
    block.zero_init_last()
    return block


class AttributeNetwork(nn.Module):
    """Takes (N, 3, H, W) RGB in 0..255; gives (N, D) embeddings and (N, A) attribute logits."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, architecture: Architecture, pretrained: bool = False) -> None:
        super().__init__()
        self.architecture = architecture
        self.register_buffer("mean", torch.tensor(IMAGENET_MEAN).view(1, 3, 1, 1))
        self.register_buffer("deviation", torch.tensor(IMAGENET_DEVIATION).view(1, 3, 1, 1))
        self.backbone, channels, own_hidden = make_backbone(architecture, pretrained)
        inner = architecture.extra_width or channels
        blocks = [_extra_block(channels, inner) for _ in range(architecture.extra_blocks)]
        self.deepen = nn.Sequential(*blocks)
        self.widen = nn.Sequential()
        if wide := architecture.widen_to:
            layers = nn.Conv2d(channels, wide, 1, bias=False), nn.BatchNorm2d(wide), nn.ReLU(True)
            self.widen = nn.Sequential(*layers)
            channels = wide
        width = channels * architecture.stripes
        self.neck = nn.Identity() if own_hidden else nn.BatchNorm1d(width)
        self.colours = None
        if architecture.colour_size:
            self.colours = ColourFeatures(architecture.colour_size)
            width += architecture.colour_size
        self.embedding = nn.Sequential(
            nn.Linear(width, architecture.embedding_size, bias=False),
            nn.BatchNorm1d(architecture.embedding_size, affine=False),
        )
        self.attribute_hidden = own_hidden or nn.Sequential(
            nn.Linear(width, architecture.hidden_size), nn.ReLU()
        )
        self.attribute_logits = nn.Linear(architecture.hidden_size, len(architecture.attributes))
        self.pair_heads = (
            PairHeads(architecture.embedding_size) if architecture.pair_heads else None
        )

    def features(self, crops_rgb: Tensor) -> Tensor:
        """What both heads read: the pooled backbone features, then those of the colours."""
        maps = self.backbone((crops_rgb - self.mean) / self.deviation)[-1]
        maps = self.widen(self.deepen(maps))
        window = (int(maps.shape[2]) // self.architecture.stripes, int(maps.shape[3]))
        if window != (1, 1):
            maps = functional.avg_pool2d(maps, window) + functional.max_pool2d(maps, window)
        pooled = self.neck(maps[:, :, : self.architecture.stripes].flatten(1))
        return torch.cat([pooled, self.colours(crops_rgb)], dim=1) if self.colours else pooled

    def stripe_embeddings(self, features: Tensor) -> Tensor:
        """What each stripe of the picture adds to the embedding, (stripes, N, D)."""
        shape = (-1, self.architecture.stripes)
        pooled = features.shape[1] - self.architecture.colour_size
        weights = self.embedding.get_parameter("0.weight")[:, :pooled].unflatten(1, shape)
        return torch.einsum("ncs,dcs->snd", features[:, :pooled].unflatten(1, shape), weights)

    def attribute_layers(self) -> nn.Sequential:
        """The fully connected layers from features to logits."""
        return nn.Sequential(self.attribute_hidden, self.attribute_logits)

    def attribute_probabilities(self, features: Tensor) -> Tensor:
        """(N, A) probabilities, from (N, F) features."""
        return self.attribute_layers()(features).sigmoid()

    def forward(self, crops_rgb: Tensor) -> tuple[Tensor, Tensor]:
        features = self.features(crops_rgb)
        return self.embedding(features), self.attribute_logits(self.attribute_hidden(features))
