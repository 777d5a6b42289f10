"""The appearance model, as the product runs it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from streamreid.appearance.crops import box_quality, cut, sharpness
from streamreid.appearance.descriptors import Describer, Descriptor, Pooling, join, pool
from streamreid.appearance.info import DEFAULT_MODEL, InputStyle, ModelInfo, read_info
from streamreid.core.arrays import Floats, Image
from streamreid.core.errors import ModelError
from streamreid.core.hashing import file_id
from streamreid.core.observations import CropFeatures, Detections
from streamreid.core.samples import calibration_crops
from streamreid.runtime import Array, Device, ModelSpec, Runner, open_runner

if TYPE_CHECKING:
    import torch

FOREIGN_SUFFIXES = (".onnx", ".xml")


class Encoder:
    """Describes crops of people. Safe to call from several threads.

    `identity` is a stronger network, whose embedding is joined to this one's descriptor. An ONNX
    or OpenVINO network runs on the CPU, and in INT8 only if `device` is "openvino-int8".
    """

    def __init__(
        self,
        path: Path | None = None,
        device: Device = "auto",
        descriptor: Descriptor = "fused",
        style: InputStyle = "imagenet",
        identity: "Encoder | None" = None,
        pooling: Pooling = "avg",
    ) -> None:
        self.identity = identity
        self.pooling = pooling
        self._path = path or DEFAULT_MODEL
        self._runner: Runner
        if self._path.suffix in FOREIGN_SUFFIXES:
            from streamreid.appearance.foreign import open_foreign

            self._runner, self.info, self.model_id = open_foreign(
                self._path, style, device == "openvino-int8"
            )
        else:
            self.info, self.model_id = describe_model(self._path)
            self._runner = open_runner(model_spec(self._path), device)
        if descriptor == "attributes":
            self.require_attributes()
        self.input_hw = self.info.architecture.input_hw
        self.backend = self._runner.backend
        self._describe = Describer(self.info, descriptor)

    def require_attributes(self) -> None:
        """Raises `ModelError` for a network that gives none."""
        if not self.info.architecture.attributes:
            raise ModelError(f"{self._path}: gives no attributes")

    def warm_up(self) -> None:
        """Compile now, not at the first person."""
        self.encode([np.zeros((*self.input_hw, 3), np.uint8)])

    def outputs(self, crops_rgb: Sequence[Image]) -> list[Floats]:
        """The network's (N, E) embeddings and (N, A) attribute logits, for crops of any size."""
        batch = self.backend.resize(list(map(self.backend.upload, crops_rgb)), self.input_hw)
        # The mean of a crop and its mirror image matches better than either.
        both = zip(self._run(batch), self._run(self.backend.mirror(batch)), strict=True)
        return [(one + other) / 2 for one, other in both]

    def encode(self, crops_rgb: Sequence[Image]) -> tuple[Floats, Floats]:
        """Return (N, D) descriptors, as tracklets of one crop would get, and (N, A) logits."""
        descriptors, logits = self.describe(crops_rgb)
        descriptors = self._each_pooled(descriptors)
        if self.identity:
            identities = self._each_pooled(self.identity.describe(crops_rgb)[0])
            descriptors = join(identities, descriptors)
        return descriptors, logits

    def describe(self, crops_rgb: Sequence[Image]) -> tuple[Floats, Floats]:
        """This network's own (N, D) descriptors and (N, A) attribute logits."""
        embeddings, logits = self.outputs(crops_rgb)
        return self._describe(embeddings, logits), logits

    def pooled(self, crops_rgb: Sequence[Image], pooling: Pooling | None = None) -> Floats:
        """One descriptor for several crops of one person, as a tracklet of them would get."""
        pooling = pooling or self.pooling
        pooled = pool(self.describe(crops_rgb)[0], pooling)
        return join(self.identity.pooled(crops_rgb, pooling), pooled) if self.identity else pooled

    def identify(self, crop_rgb: Image, mirrored: bool) -> Floats:
        """This network's (D,) descriptor of one crop, one way round."""
        return self.glance([self.backend.upload(crop_rgb)], mirrored)[0][0]

    def glance(self, crops_rgb: Sequence[Array], mirrored: bool) -> tuple[Floats, Floats, Image]:
        """This network's descriptors and logits of uploaded crops, and the crops as resized."""
        batch = self.backend.resize(crops_rgb, self.input_hw)
        embeddings, logits = self._run(self.backend.mirror(batch) if mirrored else batch)
        return self._describe(embeddings, logits), logits, self.backend.download(batch)

    def _each_pooled(self, descriptors: Floats) -> Floats:
        return np.array([pool(one[None], self.pooling) for one in descriptors])

    def _run(self, batch_rgb: Array) -> list[Floats]:
        embeddings, *rest = (
            self.backend.download(output).reshape(len(batch_rgb), -1)
            for output in self._runner(batch_rgb)[: 2 if self.info.architecture.attributes else 1]
        )
        return [embeddings, rest[0] if rest else embeddings[:, :0]]


def describe_model(path: Path, style: InputStyle = "imagenet") -> tuple[ModelInfo, str]:
    """A model's metadata and id."""
    if path.suffix in FOREIGN_SUFFIXES:
        from streamreid.appearance.foreign import open_foreign

        return open_foreign(path, style)[1:]
    return read_info(path), file_id(path)


def model_spec(path: Path) -> ModelSpec:
    """How the runtime makes a .safetensors model."""

    def build() -> "torch.nn.Module":
        from streamreid.appearance.model_file import load_model

        return load_model(path)

    input_hw = read_info(path).architecture.input_hw
    return ModelSpec(f"appearance-{file_id(path)}", build, lambda: calibration_crops(128, input_hw))


@dataclass(frozen=True, slots=True)
class FrameLooker:
    """The tracker's appearance callback for one frame."""

    encoder: Encoder
    picture_rgb: Array  # uploaded by the encoder's backend
    mirrored: bool = False  # frames take turns, so a tracklet gets both ways at the cost of one
    source_rgb: Image | None = None  # the picture on the host, if the identity network needs it

    def quality(self, detections: Detections) -> Floats:
        return box_quality(detections, tuple(self.picture_rgb.shape))

    def look(self, boxes_xyxy: Floats, quality: Floats) -> list[CropFeatures]:
        if not len(boxes_xyxy):
            return []
        crops = [cut(self.picture_rgb, box) for box in boxes_xyxy]
        source_rgb = self.source_rgb
        sources = [None if source_rgb is None else cut(source_rgb, b).copy() for b in boxes_xyxy]
        glanced = self.encoder.glance(crops, self.mirrored)
        seen = zip(*glanced, quality.tolist(), sources, strict=True)
        # A copy, so that one crop that is kept does not hold on to the whole batch.
        return [
            CropFeatures(
                descriptor, logits, promise * sharpness(crop), crop.copy(), source_rgb=source
            )
            for descriptor, logits, crop, promise, source in seen
        ]
