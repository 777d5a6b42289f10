"""A model as ONNX or OpenVINO IR, for other programs."""

import contextlib
import io
import logging
import warnings
from pathlib import Path

import openvino as ov
import torch
from torch import Tensor, nn

from streamreid.appearance.model_file import load_model
from streamreid.appearance.network import AttributeNetwork
from streamreid.core.errors import InputError

OUTPUTS = ["embedding", "attribute_logits"]


class _Normalised(nn.Module):
    """Takes ImageNet-normalised RGB, as other re-identification networks do."""

    def __init__(self, network: AttributeNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        return self.network(crops * self.network.deviation + self.network.mean)


def export_model(model: Path, out: Path) -> None:
    """The suffix of `out` chooses the format. The batch size stays free."""
    if out.suffix not in (".onnx", ".xml"):
        raise InputError(f"{out}: expected a name that ends in .onnx, or in .xml for OpenVINO")
    network = load_model(model)
    module = _Normalised(network).eval()
    example = torch.zeros(2, 3, *network.architecture.input_hw)
    out.parent.mkdir(parents=True, exist_ok=True)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        if out.suffix == ".onnx":
            free_batch = ({0: torch.export.Dim("batch")},)
            torch.onnx.export(
                module,
                (example,),
                out,
                input_names=["crops"],
                output_names=OUTPUTS,
                dynamic_shapes=free_batch,
                external_data=False,
            )
            return
        converted = ov.convert_model(
            module, example_input=example, input=[[-1, *example.shape[1:]]]
        )
    for output, name in zip(converted.outputs, OUTPUTS, strict=True):
        output.tensor.set_names({name})
    ov.save_model(converted, out)
