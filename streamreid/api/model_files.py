"""Models as files: what one is, and converting it."""

from pathlib import Path

from streamreid.appearance.encoder import describe_model
from streamreid.appearance.info import DEFAULT_MODEL
from streamreid.config import Config
from streamreid.models.catalogue import CATALOGUE
from streamreid.models.choices import NAMES, SHIPPED
from streamreid.models.download import weights_file


def model_facts(config: Config, which: str | None = None) -> dict[str, object]:
    """The architecture, training data and terms of a named model, a file, or the configured one."""
    model = which or config.model or SHIPPED
    named = CATALOGUE.get(str(model)) if model in NAMES else None
    path = weights_file(str(model)) if named else DEFAULT_MODEL if model == SHIPPED else Path(model)
    about, model_id = describe_model(path, named.style if named else config.model_input)
    return {
        "id": model_id,
        "file": str(path),
        "backbone": about.architecture.backbone,
        "input": "{}x{}".format(*about.architecture.input_hw),
        "embedding": about.architecture.embedding_size,
        "attributes": len(about.architecture.attributes),
        "stages": about.stages,
        "training_data": about.training_data,
        "calibrated": bool(named or about.calibrations),
        "notice": named.terms if named else about.notice,
    }


def export_model(config: Config, out: Path) -> None:
    """Write the shipped model, or the configured file, as ONNX or OpenVINO IR."""
    from streamreid.appearance import export  # it needs torch

    export.export_model(config.model if isinstance(config.model, Path) else DEFAULT_MODEL, out)
