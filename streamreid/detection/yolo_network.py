"""The torch side of YOLO, needed only until it is compiled."""

from pathlib import Path

import torch
from torch import Tensor, nn
from ultralytics.nn.modules import Detect
from ultralytics.nn.tasks import load_checkpoint

from streamreid.core.errors import ModelError


class PersonYolo(nn.Module):
    """Gives each anchor's raw box sides (N, 4 * bins, anchors) and person logit (N, 1, anchors).

    Boxes are decoded outside, in float, and only for the few anchors that hold someone.
    """

    def __init__(self, weights: Path, strides: tuple[int, ...]) -> None:
        super().__init__()
        try:
            model = load_checkpoint(str(weights))[0].float().fuse(verbose=False)
        except Exception as error:  # unpickling a foreign file can raise anything
            raise ModelError(f"{weights}: expected Ultralytics YOLO weights") from error
        head = model.model[-1]
        if not isinstance(head, Detect) or tuple(head.stride.tolist()) != strides:
            raise ModelError(f"{weights}: expected a YOLO detection head with strides {strides}")
        classes = [n for n, name in model.names.items() if name.lower() in ("person", "pedestrian")]
        if not classes:
            raise ModelError(f"{weights}: has no class named person")
        model.model[-1] = _PersonHead(head, classes[0])
        self.model = model

    def forward(self, pictures_rgb: Tensor) -> tuple[Tensor, Tensor]:
        return self.model(pictures_rgb / 255)


class _PersonHead(nn.Module):
    def __init__(self, head: Detect, person: int) -> None:
        super().__init__()
        self.f, self.i = head.f, head.i  # Ultralytics routes layer outputs by these
        branches = head.one2one if head.cv2 is None else head.one2many
        self.sides, self.classes = branches["box_head"], branches["cls_head"]
        for branch in self.classes:
            last = branch[-1]
            last.weight = nn.Parameter(last.weight[person : person + 1].clone())
            last.bias = nn.Parameter(last.bias[person : person + 1].clone())

    def forward(self, levels: list[Tensor]) -> tuple[Tensor, ...]:
        return tuple(
            torch.cat(
                [part(level).flatten(2) for part, level in zip(parts, levels, strict=True)], 2
            )
            for parts in (self.sides, self.classes)
        )
