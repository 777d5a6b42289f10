"""Descriptors for a folder of crops."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from streamreid.appearance.batches import in_batches
from streamreid.config import Config
from streamreid.core.arrays import Floats
from streamreid.core.files import make_private
from streamreid.models.selection import open_model
from streamreid.video.pictures import list_pictures, read_picture


@dataclass(frozen=True, slots=True)
class FolderDescriptors:
    """What `embed` gives, a row for each picture."""

    names: list[str]
    descriptors: Floats  # (N, D), as the gallery would get them, before centring
    attributes: Floats  # (N, A) logits
    attribute_names: tuple[str, ...]

    def save(self, path: Path) -> None:
        """Write an .npz file with an array for each field."""
        path.parent.mkdir(parents=True, exist_ok=True)
        with make_private(path).open("wb") as file:
            np.savez(
                file,
                names=self.names,
                descriptors=self.descriptors,
                attributes=self.attributes,
                attribute_names=self.attribute_names,
            )


def embed(folder: Path | str, config: Config | None = None) -> FolderDescriptors:
    """Describe each picture in a folder, with the model that a new gallery would get."""
    config = config or Config()
    paths = list_pictures(Path(folder))
    encoder, _ = open_model(config)
    descriptors, logits = in_batches(
        lambda some: encoder.encode([read_picture(p) for p in some]), paths
    )
    return FolderDescriptors(
        [path.name for path in paths], descriptors, logits, encoder.info.architecture.attributes
    )
