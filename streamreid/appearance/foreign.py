"""Someone else's re-identification network, as ONNX or OpenVINO IR. It need not give attributes."""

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
from streamreid.core.samples import calibration_crops
from streamreid.runtime import ModelSpec
from streamreid.runtime.openvino_runner import OpenVinoRunner, cached_model

USUAL_HW = (256, 128)


def open_foreign(
    path: Path, style: InputStyle, int8: bool = False
) -> tuple[OpenVinoRunner, ModelInfo, str]:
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
    model_id = text_id(file_id(weights) + style)
    # Symmetric ranges keep a cosine of 0.97 to intel-0277's float output; mixed ones keep 0.9.
    model_spec = ModelSpec(
        f"foreign-{model_id}",
        steps.build,
        lambda: calibration_crops(32, (height, width)),
        symmetric=True,
    )
    runner = OpenVinoRunner(cached_model(model_spec, int8) if int8 else steps.build())
    return runner, ModelInfo(architecture=architecture), model_id
