"""What a model file says about itself. Reading it needs no torch."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError
from safetensors import SafetensorError, safe_open

from streamreid.core.calibration import Calibration
from streamreid.core.errors import ModelError, describe_invalid
from streamreid.core.vocabulary import PETA_ATTRIBUTES

FORMAT_VERSION = 2
METADATA_KEY = "streamreid"
IMAGENET_MEAN = (123.7, 116.3, 103.5)
IMAGENET_DEVIATION = (58.4, 57.1, 57.4)
InputStyle = Literal["imagenet", "rgb255", "bgr255"]  # what a foreign network expects
DEFAULT_MODEL = Path(__file__).with_name("weights") / "default.safetensors"


class Architecture(BaseModel):
    """Everything needed to build the network before its weights are loaded."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    backbone: str  # a timm name, or "torchvision:NAME"
    input_hw: tuple[int, int] = (128, 64)
    last_stage: int = -1  # the backbone is cut after this one of its feature maps
    stride_one: tuple[str, ...] = ()  # backbone modules that no longer downsample
    extra_blocks: int = 0  # residual blocks after the backbone; they start as no change
    extra_width: int | None = None  # channels inside those blocks, if fewer than between them
    widen_to: int | None = None  # channels of a 1x1 layer before pooling, for a narrow backbone
    stripes: int = 2
    colour_size: int = 0  # features of a colour histogram, which both heads read too
    hidden_size: int = 384
    embedding_size: int = 224
    pair_heads: bool = False  # keep a verification head and an identification head
    attributes: tuple[str, ...] = PETA_ATTRIBUTES


class _Versioned(BaseModel):
    """Read first, as a newer format may hold anything else."""

    format_version: int = FORMAT_VERSION


class ModelInfo(_Versioned):
    """The metadata of a model file."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    architecture: Architecture
    calibrations: dict[str, Calibration] = {}  # by kind of descriptor, on cameras not trained on
    attribute_mean: tuple[float, ...] = ()
    attribute_axes: tuple[tuple[float, ...], ...] = ()  # principal axes, for the fused descriptor
    attribute_thresholds: tuple[float, ...] = ()  # the probability above which each one is shown
    training_data: tuple[str, ...] = ()
    stages: tuple[int, ...] = ()
    notice: str = ""


def read_info(path: Path) -> ModelInfo:
    """The metadata of a model file of today's format version, or of an earlier one."""
    if not path.is_file():
        raise ModelError(f"{path}: no such model file")
    try:
        with safe_open(path, "numpy") as file:
            text = (file.metadata() or {})[METADATA_KEY]
        if _Versioned.model_validate_json(text).format_version > FORMAT_VERSION:
            raise ModelError(f"{path}: made by a newer streamreid; upgrade to use it")
        return ModelInfo.model_validate_json(text)
    except (SafetensorError, KeyError, OSError) as error:
        raise ModelError(f"{path}: expected a whole streamreid .safetensors model") from error
    except ValidationError as error:
        raise ModelError(f"{path}: unreadable metadata ({describe_invalid(error)})") from error
