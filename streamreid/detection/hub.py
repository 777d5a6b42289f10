"""Hugging Face detectors: DETR, RT-DETR, D-FINE and others with their kind of output."""

from typing import TYPE_CHECKING

from streamreid.core.hashing import text_id
from streamreid.core.samples import calibration_scenes
from streamreid.detection.detector import MIN_SCORE, Candidates, Detector
from streamreid.runtime import Array, Device, ModelSpec, open_runner

if TYPE_CHECKING:
    import torch


class HubDetector(Detector):
    def __init__(self, model_name: str, device: Device, max_side: int) -> None:
        def build() -> "torch.nn.Module":
            from streamreid.detection.hub_network import PersonTransformer

            return PersonTransformer(model_name)

        # Tracing fixes these networks' position encodings, so all frames take one size.
        self._size_hw = (max_side * 3 // 4 // 32 * 32, max_side // 32 * 32)
        model_spec = ModelSpec(
            f"hub-{text_id(model_name)}-{max_side}",
            build,
            lambda: calibration_scenes(8, self._size_hw),
            transformer=True,
        )
        super().__init__(model_spec.name, open_runner(model_spec, device), max_side)

    def _input_hw(self, height: int, width: int) -> tuple[int, int]:
        return self._size_hw

    def _decode(self, outputs: list[Array], input_hw: tuple[int, int]) -> Candidates:
        xp = self.backend.xp
        places, queries = xp.where(outputs[1] > MIN_SCORE)
        boxes, scores = (output[places, queries] for output in outputs)
        centres, halves = boxes[:, :2], boxes[:, 2:] / 2
        return places, xp.hstack([centres - halves, centres + halves]), scores
