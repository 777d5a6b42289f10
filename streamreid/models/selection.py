"""Which models are in use: the gallery's own, or for a new gallery those of the config."""

import logging
from dataclasses import replace
from functools import cache
from pathlib import Path

from streamreid.appearance.encoder import Encoder
from streamreid.config import Config
from streamreid.core.errors import InputError, ModelError
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.records import EmbeddingSpace, ModelChoice
from streamreid.models import stored
from streamreid.models.choices import (
    DEFAULT,
    NAMES,
    SHIPPED,
    chosen_by,
    differences,
    ids_of,
    of_version_1,
)
from streamreid.models.networks import Networks

log = logging.getLogger(__name__)


class Models:
    """Follows the gallery's records as they are refreshed. Only `locate` and `open` need files."""

    def __init__(self, config: Config, gallery: Gallery) -> None:
        self._config = config
        self._gallery = gallery
        self._for_new_gallery = chosen_by(config)
        self._remembered: ModelChoice | None = None

    @property
    def remembered(self) -> ModelChoice | None:
        """None until the gallery's first run."""
        gallery = self._gallery
        self._remembered = gallery.choice or self._remembered or of_version_1(gallery, self._config)
        return self._remembered

    @property
    def current(self) -> Networks:
        """The models in use."""
        return self.under(self.remembered or self._for_new_gallery)

    def under(self, choice: ModelChoice) -> Networks:
        """The models that would run under a choice."""
        promoted = self.promotions(choice)
        return Networks(choice, promoted[-1] if promoted else None)

    def promotions(self, choice: ModelChoice) -> tuple[str, ...]:
        """The models promoted over its appearance model, the running one last."""
        return self._gallery.promoted.get(Networks(choice).base, ())

    def locate(self) -> Networks:
        """The models in use, with their files on this machine."""
        choice = self.remembered
        if choice is None:
            self.require_watches_fit(self.current)
            self._for_new_gallery = _available(self._config, self._for_new_gallery)
            return self.with_files(self.current)
        if choice.attributes and not self._config.attributes:
            raise ModelError(
                "the gallery uses an attribute model, and the config says `attributes: false`; "
                f"`streamreid model use {DEFAULT}` with this config changes the gallery"
            )
        networks = self.with_files(self.under(choice))
        try:
            networks.fetch()
        except ModelError as error:
            raise ModelError(
                f"the gallery uses {choice.model}, but {error}; provide its files in "
                "STREAMREID_MODELS, or change the gallery with `streamreid model use`"
            ) from error
        if different := differences(self._config, choice):
            _say_once(
                f"The gallery keeps its own {' and '.join(different)} ({choice.model}, "
                f"{choice.descriptor}, {choice.pooling}); `streamreid model use` changes that"
            )
        return networks

    def open(self) -> tuple[Encoder, EmbeddingSpace]:
        """The models in use, ready to run."""
        return self.locate().open(self._config.device)

    def require_watches_fit(self, networks: Networks) -> None:
        """Refuse models under which a watch could never match."""
        needy = [watch.name for watch in list(self._gallery.watches.values()) if watch.attributes]
        if needy and not networks.has_attributes:
            raise InputError(f"the watch {min(needy)!r} needs attributes; remove it first")

    def with_files(self, networks: Networks) -> Networks:
        """Find a user's model, and copy those that the gallery stores into the data folder."""
        folder = self._config.data_dir / "models"
        if networks.promoted:
            file = stored.promoted_file(self._gallery, networks.promoted, folder)
            networks = replace(networks, promoted_file=file)
        if networks.choice.model in NAMES or (networks.promoted and not networks.identity):
            return networks
        return replace(networks, chosen_file=self._users_file(networks.choice, folder))

    def _users_file(self, choice: ModelChoice, folder: Path) -> Path:
        for path in (self._config.model, Path(choice.model)):
            if isinstance(path, Path) and ids_of(path) == choice.file_ids:
                return path
        if copy := stored.chosen_file(self._gallery, choice, folder):
            return copy
        moved = f"{choice.model}, which has gone or changed" if choice.model else "a model file"
        raise ModelError(
            f"the gallery was made with {moved}; give that file with --model, "
            "or change the gallery with `streamreid model use`"
        )


def networks_for(config: Config) -> Networks:
    """The models that a new gallery would get."""
    return Networks(_available(config, chosen_by(config)))


def open_model(config: Config) -> tuple[Encoder, EmbeddingSpace]:
    """The models that a new gallery would get, ready to run."""
    return networks_for(config).open(config.device)


def _available(config: Config, choice: ModelChoice) -> ModelChoice:
    """Only the default has a stand-in: a model that was asked for is had, or it is an error."""
    try:
        Networks(choice).fetch()
    except ModelError as error:
        if config.model or not config.attributes:
            raise
        _say_once(
            f"Using the shipped model, which is less accurate than {DEFAULT}: {error}. "
            f"`streamreid model use {DEFAULT}` changes a gallery over later"
        )
        return chosen_by(config.model_copy(update={"model": SHIPPED}))
    return choice


@cache
def _say_once(warning: str) -> None:
    log.warning("%s", warning)
