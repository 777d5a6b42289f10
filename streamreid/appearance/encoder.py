"""The appearance model, as the product runs it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from streamreid.appearance.crops import box_quality, cut, fit, sharpness
from streamreid.appearance.descriptors import Describer, Descriptor
from streamreid.appearance.info import DEFAULT_MODEL, InputStyle, ModelInfo, read_info
from streamreid.arrays import Floats, Image
from streamreid.errors import ModelError
from streamreid.hashing import file_id
from streamreid.observations import Detections, Look
from streamreid.runtime import Blueprint, Device, Runner, open_runner
from streamreid.samples import calibration_crops

if TYPE_CHECKING:
    import torch

FOREIGN_SUFFIXES = (".onnx", ".xml")
BOTH_WAYS = (1, -1)  # as it is, and mirrored; their mean matches better than either


class Encoder:
    """Describes crops of people. Safe to call from several threads."""

    def __init__(
        self,
        path: Path | None = None,
        device: Device = "auto",
        descriptor: Descriptor = "fused",
        style: InputStyle = "imagenet",
    ) -> None:
        self._path = path or DEFAULT_MODEL
        self._runner: Runner
        if self._path.suffix in FOREIGN_SUFFIXES:
            from streamreid.appearance.foreign import open_foreign

            self._runner, self.info, self.model_id = open_foreign(self._path, style)
        else:
            self.info, self.model_id = describe_model(self._path)
            self._runner = open_runner(blueprint(self._path), device)
        if descriptor == "attributes":
            self.require_attributes()
        self.input_hw = self.info.architecture.input_hw
        self._describe = Describer(self.info, descriptor)

    def require_attributes(self) -> None:
        if not self.info.architecture.attributes:
            raise ModelError(f"{self._path}: gives no attributes")

    def warm_up(self) -> None:
        """Compile now, not at the first person."""
        self.encode([np.zeros((*self.input_hw, 3), np.uint8)])

    def outputs(self, crops_rgb: Sequence[Image], ways: Sequence[int] = BOTH_WAYS) -> list[Floats]:
        """The network's (N, E) embeddings and (N, A) attribute logits, for crops of any size."""
        fitted = [fit(crop, self.input_hw) for crop in crops_rgb]
        batch = np.stack(
            [crop if way > 0 else cv2.flip(crop, 1) for way in ways for crop in fitted]
        )
        embeddings, *rest = (
            output.reshape(len(ways), len(crops_rgb), -1).mean(axis=0)
            for output in self._runner(batch)[: 2 if self.info.architecture.attributes else 1]
        )
        return [embeddings, rest[0] if rest else embeddings[:, :0]]

    def encode(
        self, crops_rgb: Sequence[Image], ways: Sequence[int] = BOTH_WAYS
    ) -> tuple[Floats, Floats]:
        """Return (N, D) descriptors and (N, A) attribute logits."""
        embeddings, logits = self.outputs(crops_rgb, ways)
        return self._describe(embeddings, logits), logits


def describe_model(path: Path, style: InputStyle = "imagenet") -> tuple[ModelInfo, str]:
    """A model's metadata and id."""
    if path.suffix in FOREIGN_SUFFIXES:
        from streamreid.appearance.foreign import open_foreign

        return open_foreign(path, style)[1:]
    return read_info(path), file_id(path)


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
    way: int = 1  # frames take turns, so a tracklet gets both ways at the cost of one

    def quality(self, detections: Detections) -> Floats:
        return box_quality(detections, self.picture_rgb.shape)

    def look(self, boxes_xyxy: Floats, quality: Floats) -> list[Look]:
        if not len(boxes_xyxy):
            return []
        crops = [fit(cut(self.picture_rgb, box), self.encoder.input_hw) for box in boxes_xyxy]
        return [
            Look(descriptor, logits, float(promise) * sharpness(crop), crop)
            for descriptor, logits, promise, crop in zip(
                *self.encoder.encode(crops, [self.way]), quality, crops, strict=True
            )
        ]
