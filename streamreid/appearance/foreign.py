"""A user's own re-identification network, as ONNX or OpenVINO IR. It need not give attributes."""

from pathlib import Path

import openvino as ov
from openvino.preprocess import ColorFormat, PrePostProcessor

from streamreid.appearance.info import (
    IMAGENET_DEVIATION,
    IMAGENET_MEAN,
    Architecture,
    InputStyle,
    ModelInfo,
)
from streamreid.core.errors import ModelError
from streamreid.core.hashing import file_id, text_id
from streamreid.runtime.openvino_runner import OpenVinoRunner

USUAL_HW = (256, 128)


def open_foreign(path: Path, style: InputStyle) -> tuple[OpenVinoRunner, ModelInfo, str]:
    """Return its runner, what can be told of it, and its id. Output 0 is the embedding."""
    if not path.is_file():
        raise ModelError(f"{path}: no such model file")
    try:
        model = ov.Core().read_model(path)
        shape = model.input().partial_shape
        if len(shape) != 4 or not shape[1].compatible(ov.Dimension(3)):
            raise ModelError(f"{path}: expected one input of shape (N, 3, H, W), not {shape}")
        height, width = (
            shape[axis].get_length() if shape[axis].is_static else usual
            for axis, usual in zip((2, 3), USUAL_HW, strict=True)
        )
        model.reshape([1, 3, height, width])
    except RuntimeError as error:
        raise ModelError(
            f"{path}: expected a whole ONNX or OpenVINO network with one picture input"
        ) from error
    steps = PrePostProcessor(model)
    steps.input().tensor().set_layout(ov.Layout("NCHW")).set_color_format(ColorFormat.RGB)
    if style == "imagenet":
        steps.input().preprocess().mean(list(IMAGENET_MEAN)).scale(list(IMAGENET_DEVIATION))
    elif style == "bgr255":
        steps.input().preprocess().reverse_channels()
    size = model.output(0).shape
    architecture = Architecture(
        backbone=path.name, input_hw=(height, width), embedding_size=max(size), attributes=()
    )
    weights = path.with_suffix(".bin") if path.suffix == ".xml" else path
    return (
        OpenVinoRunner(steps.build()),
        ModelInfo(architecture=architecture),
        text_id(file_id(weights) + style),
    )
