"""A model is one safetensors file: weights, with a `ModelInfo` as metadata."""

from pathlib import Path

from safetensors.torch import load_file, save_file

from streamreid.appearance.info import FORMAT_VERSION, METADATA_KEY, ModelInfo, read_info
from streamreid.appearance.network import AttributeNetwork
from streamreid.core.errors import ModelError, first_line
from streamreid.core.files import replacing


def save_model(network: AttributeNetwork, info: ModelInfo, path: Path) -> None:
    """Write in half precision; a reader never sees a partly written file."""
    weights = {
        name: (value.half() if value.dim() > 1 else value).cpu().contiguous()
        for name, value in network.state_dict().items()
    }
    info = info.model_copy(update={"format_version": FORMAT_VERSION})
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial:
        save_file(weights, partial, metadata={METADATA_KEY: info.model_dump_json()})


def load_model(path: Path) -> AttributeNetwork:
    """The file's network, in eval mode."""
    architecture = read_info(path).architecture
    try:
        network = AttributeNetwork(architecture)
        network.load_state_dict(load_file(path))
    except RuntimeError as error:
        raise ModelError(f"{path}: weights do not fit its backbone: {first_line(error)}") from error
    return network.eval()
