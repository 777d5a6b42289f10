"""From a choice of models to the networks that run, and the space that they describe people in."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from streamreid.appearance.encoder import Encoder
from streamreid.appearance.info import DEFAULT_MODEL
from streamreid.core.calibration import Calibration
from streamreid.core.hashing import file_id, text_id
from streamreid.gallery.records import EmbeddingSpace, ModelChoice
from streamreid.models.catalogue import CATALOGUE
from streamreid.models.choices import NAMES, SHIPPED, is_foreign
from streamreid.models.download import weights_file
from streamreid.runtime import Device

CHEAPEST = "intel-0288"  # the tracker's network, where no attribute model may run


@dataclass(frozen=True, slots=True)
class Networks:
    """Its ids need none of the files. It can be sent to another process of this machine."""

    choice: ModelChoice
    promoted: str | None = None  # the id of a model that stands in for the appearance model
    chosen_file: Path | None = None
    promoted_file: Path | None = None

    @property
    def appearance(self) -> str:
        """The name or path of the model that sees every look, and that a promotion replaces."""
        choice = self.choice
        if is_foreign(choice) and choice.attributes:
            return SHIPPED
        return CHEAPEST if choice.model in CATALOGUE else choice.model

    @property
    def identity(self) -> str | None:
        """The name or path of the model that sees the best looks only, if there is one."""
        choice = self.choice
        alone = choice.model == self.appearance or choice.descriptor == "attributes"
        return None if alone else choice.model

    @property
    def base(self) -> str:
        """What promotions are kept under."""
        return self.appearance if self.appearance in NAMES else self.choice.file_ids[0]

    @property
    def has_attributes(self) -> bool:
        """Whether an attribute model runs."""
        return bool(self.choice.attributes or self.promoted)

    @property
    def appearance_id(self) -> str:
        """The id of the appearance model that runs."""
        return self.promoted or self._id_of(self.appearance)

    @property
    def space_id(self) -> str:
        """Descriptors can be compared only if they have this in common."""
        name = f"{self.appearance_id}-{self.choice.descriptor}-{self.choice.pooling}"
        return f"{name}+{self._id_of(self.identity)}" if self.identity else name

    @property
    def appearance_file(self) -> Path:
        """The file of the appearance model that runs."""
        return self.promoted_file or self._file_of(self.appearance)

    def fetch(self) -> None:
        """Raises `ModelError` if the weights of a name cannot be had."""
        for model in filter(None, (self.identity, self.appearance)):
            self._file_of(model)

    def open(self, device: Device) -> tuple[Encoder, EmbeddingSpace]:
        """Load the networks, and compile them if this is their first use."""
        choice = self.choice
        named = CATALOGUE.get(choice.model)
        style = named.style if named else choice.model_input
        # A user's network stays in float, as nobody has checked what INT8 does to it.
        int8 = named and device not in ("openvino", "torch")
        foreign_device: Device = "openvino-int8" if int8 else "openvino"
        identity = None
        if self.identity:
            identity = Encoder(self._file_of(self.identity), foreign_device, style=style)
        encoder = Encoder(
            self.appearance_file,
            device if self.has_attributes else foreign_device,
            choice.descriptor,
            style,
            identity,
            choice.pooling,
        )
        calibration = encoder.info.calibrations.get(choice.descriptor)
        if named and self.has_attributes and identity:
            calibration = named.with_attributes
        elif named and not self.has_attributes:
            calibration = named.without_attributes
        attributes = encoder.info.architecture.attributes
        space = EmbeddingSpace(
            self.space_id,
            calibration or Calibration(),
            attributes,
            attribute_thresholds=encoder.info.attribute_thresholds,
            choice=choice,
        )
        return encoder, space

    def _id_of(self, model: str) -> str:
        if model in NAMES:
            return _shipped_id() if model == SHIPPED else model
        last = self.choice.file_ids[-1]
        return text_id(last + self.choice.model_input) if is_foreign(self.choice) else last

    def _file_of(self, model: str) -> Path:
        if model in NAMES:
            return DEFAULT_MODEL if model == SHIPPED else weights_file(model)
        return self.chosen_file or Path(model)


@cache
def _shipped_id() -> str:
    return file_id(DEFAULT_MODEL)
