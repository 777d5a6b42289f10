"""A training recipe, as read from YAML."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from streamreid.appearance.info import Architecture


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class ImageSet(Strict):
    """One source of pictures, and its part in each batch."""

    name: str
    layout: Literal["market", "peta"]
    folders: tuple[Path, ...]  # below the recipe's `data`
    people_per_batch: int = Field(default=8, ge=1)
    crops_per_person: int = Field(default=4, ge=1)  # 1: the ids are not used, only attributes
    people_range: tuple[float, float] = (0.0, 1.0)  # the share of its people to use, by id


class Supervised(Strict):
    """Stage 1: attributes, identities and triplets, through the whole network."""

    sets: tuple[ImageSet, ...]
    steps: int = Field(ge=1)
    optimiser: Literal["adamw", "muon"] = "adamw"
    learning_rate: float = 1.5e-3
    weight_decay: float = 0.05
    warmup_steps: int = 200
    small_share: float = 0.0  # this first share of the steps runs at the cheaper 128x64
    freeze: tuple[str, ...] = ()  # backbone modules that stop learning, which speeds up a step
    freeze_after: float = 0.0  # as a share of the steps
    identity_weight: float = 1.0
    triplet_weight: float = 0.5
    attribute_weight: float = 6.0
    colour: float = 1.0
    checkpoint_steps: int = 500


class Recipe(Strict):
    data: Path
    out: Path
    seed: int = 0
    threads: int = 1
    architecture: Architecture
    validation: tuple[ImageSet, ...] = ()
    stage1: Supervised
    notice: str = ""
