"""The appearance model, as the product runs it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from streamreid.appearance.crops import box_quality, cut, fit, sharpness
from streamreid.appearance.descriptors import Describer, Descriptor
from streamreid.appearance.info import DEFAULT_MODEL, read_info
from streamreid.arrays import Floats, Image
from streamreid.hashing import file_id
from streamreid.observations import Detections, Look
from streamreid.runtime import Blueprint, Device, open_runner
from streamreid.samples import calibration_crops

if TYPE_CHECKING:
    import torch


class Encoder:
    """Describes crops of people. Safe to call from several threads."""

    def __init__(
        self, path: Path | None = None, device: Device = "auto", descriptor: Descriptor = "fused"
    ) -> None:
        path = path or DEFAULT_MODEL
        self.info = read_info(path)
        self.model_id = file_id(path)
        self.input_hw = self.info.architecture.input_hw
        self._describe = Describer(self.info, descriptor)
        self._runner = open_runner(blueprint(path), device)

    def warm_up(self) -> None:
        """Compile now, not at the first person."""
        self.encode([np.zeros((*self.input_hw, 3), np.uint8)])

    def outputs(self, crops_rgb: Sequence[Image]) -> list[Floats]:
        """The network's (N, E) embeddings and (N, A) attribute logits, for crops of any size."""
        return self._runner(np.stack([fit(crop, self.input_hw) for crop in crops_rgb]))

    def encode(self, crops_rgb: Sequence[Image]) -> tuple[Floats, Floats]:
        """Return (N, D) descriptors and (N, A) attribute logits."""
        embeddings, logits = self.outputs(crops_rgb)
        return self._describe(embeddings, logits), logits


def blueprint(path: Path) -> Blueprint:
    def build() -> "torch.nn.Module":
        from streamreid.appearance.model_file import load_model

        return load_model(path)

    input_hw = read_info(path).architecture.input_hw
    return Blueprint(f"appearance-{file_id(path)}", build, lambda: calibration_crops(128, input_hw))


@dataclass(frozen=True, slots=True)
class FrameLooker:
    """The tracker's appearance callback for one frame."""

    encoder: Encoder
    picture_rgb: Image

    def quality(self, detections: Detections) -> Floats:
        return box_quality(detections, self.picture_rgb.shape)

    def look(self, boxes_xyxy: Floats, quality: Floats) -> list[Look]:
        if not len(boxes_xyxy):
            return []
        crops = [fit(cut(self.picture_rgb, box), self.encoder.input_hw) for box in boxes_xyxy]
        return [
            Look(descriptor, logits, float(promise) * sharpness(crop), crop)
            for descriptor, logits, promise, crop in zip(
                *self.encoder.encode(crops), quality, crops, strict=True
            )
        ]
