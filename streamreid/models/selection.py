"""Which appearance model is in use: the configured one, or one promoted over it."""

from functools import cached_property
from pathlib import Path

from streamreid.appearance.encoder import Encoder, describe_model
from streamreid.appearance.info import DEFAULT_MODEL
from streamreid.config import Config
from streamreid.core.calibration import Calibration
from streamreid.core.errors import ModelError
from streamreid.core.files import replacing
from streamreid.core.hashing import file_id
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.records import EmbeddingSpace, model_key

SHIPPED = "shipped"  # whichever model this release has, so that an upgrade keeps the gallery


class Models:
    def __init__(self, config: Config, gallery: Gallery) -> None:
        self._config, self._gallery = config, gallery
        if config.model and not config.model.is_file():
            raise ModelError(f"{config.model}: no such model file")
        self.base = file_id(config.model) if config.model else SHIPPED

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
        return describe_model(self._config.model or DEFAULT_MODEL, self._config.model_input)[1]

    def file(self, model: str | None) -> Path | None:
        """A stored model is copied into the data folder. None stands for the shipped file."""
        if model is None:
            return self._config.model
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
        method = f"{config.descriptor}-{config.pooling}"
        return encoder, EmbeddingSpace(
            f"{encoder.model_id}-{method}",
            encoder.info.calibrations.get(config.descriptor, Calibration()),
            encoder.info.architecture.attributes,
            f"{self.base}-{method}",
        )


def open_encoder(config: Config, file: Path | None = None) -> Encoder:
    return Encoder(file or config.model, config.device, config.descriptor, config.model_input)
