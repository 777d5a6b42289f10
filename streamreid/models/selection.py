"""Which appearance model is in use: the configured one, or one promoted over it."""

from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from streamreid.appearance.encoder import Encoder, describe_model
from streamreid.appearance.info import DEFAULT_MODEL
from streamreid.config import Config
from streamreid.core.calibration import Calibration
from streamreid.core.errors import ModelError
from streamreid.core.files import replacing
from streamreid.core.hashing import file_id
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.records import EmbeddingSpace, model_key
from streamreid.models.catalogue import CATALOGUE
from streamreid.models.download import weights_file

SHIPPED = "shipped"  # whichever model this release has, so that an upgrade keeps the gallery


class Models:
    def __init__(self, config: Config, gallery: Gallery) -> None:
        self._config, self._gallery = config, gallery
        self._file = config.model if isinstance(config.model, Path) else None
        if self._file and not self._file.is_file():
            raise ModelError(f"{self._file}: no such model file")
        self.base = file_id(self._file) if self._file else SHIPPED

    @property
    def promoted(self) -> tuple[str, ...]:
        return self._gallery.promoted.get(self.base, ())

    @property
    def current(self) -> str | None:
        """None stands for the configured model."""
        return self.promoted[-1] if self.promoted else None

    def current_id(self) -> str:
        return self.current or self.configured_id

    @cached_property
    def configured_id(self) -> str:
        return describe_model(self._file or DEFAULT_MODEL, self._config.model_input)[1]

    def file(self, model: str | None) -> Path | None:
        """A stored model is copied into the data folder. None stands for the shipped file."""
        if model is None:
            return self._file
        path = self._config.data_dir / "models" / f"{model}.safetensors"
        if not path.exists():
            content = self._gallery.store.blobs([model_key(model)])[0]
            if content is None:
                raise ModelError(f"the gallery no longer has model {model}")
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            for old in path.parent.glob("*.safetensors"):
                if old.stem not in self._gallery.models:
                    old.unlink(missing_ok=True)
            with replacing(path, private=True) as partial:
                partial.write_bytes(content)
        return path

    def open(self, model: str | None) -> tuple[Encoder, EmbeddingSpace]:
        config = self._config
        encoder = open_encoder(config, self.file(model))
        family = f"{self.base}-{config.descriptor}-{config.pooling}"
        return encoder, replace(_space(config, encoder), family=family)


def open_model(config: Config) -> tuple[Encoder, EmbeddingSpace]:
    """The model that a new gallery would get."""
    encoder = open_encoder(config)
    return encoder, _space(config, encoder)


def _space(config: Config, encoder: Encoder) -> EmbeddingSpace:
    name = f"{encoder.model_id}-{config.descriptor}-{config.pooling}"
    calibration = encoder.info.calibrations.get(config.descriptor)
    if encoder.identity:
        name += f"+{encoder.identity.model_id}"
        calibration = CATALOGUE[str(config.model)].with_attributes
    return EmbeddingSpace(
        name,
        calibration or Calibration(),
        encoder.info.architecture.attributes,
        attribute_thresholds=encoder.info.attribute_thresholds,
    )


def open_encoder(config: Config, file: Path | None = None) -> Encoder:
    identity = None
    if isinstance(config.model, Path):
        file = file or config.model
    elif config.model in CATALOGUE:
        device = "openvino" if config.device in ("openvino", "torch") else "openvino-int8"
        identity = Encoder(weights_file(config.model), device, style=CATALOGUE[config.model].style)
    return Encoder(file, config.device, config.descriptor, config.model_input, identity)
