"""A training recipe, as read from YAML."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from streamreid.appearance.info import Architecture
from streamreid.core.yaml_files import Strict, read_yaml, validated


class ImageSet(Strict):
    """One source of pictures, and its part in each batch."""

    name: str
    layout: Literal["market", "peta", "cuhk03", "mars", "motchallenge", "folders"]
    folders: tuple[Path, ...] = Field(min_length=1)  # below the recipe's `data`
    shared_ids: bool = False  # an id means one person in all of the folders
    people_per_batch: int = Field(default=8, ge=1)
    crops_per_person: int = Field(default=4, ge=1)  # 1: the ids are not used, only attributes
    people_range: tuple[float, float] = (0.0, 1.0)  # the share of its people to use, by id
    labelled: bool = True  # false hides its attribute labels
    recoloured: bool = False  # swap its colour channels, to make new people; they have no labels
    trim: float = Field(default=0.0, ge=0, lt=0.4)  # the share of the width to cut from each side
    teacher_crops: int = Field(default=0, ge=0)  # how many of a person's crops the teacher sees
    teacher_people: float = Field(default=1.0, gt=0, le=1)  # the share of people that it sees


class Teacher(Strict):
    """An image-text model that labels attributes in the sets that have `teacher_crops`."""

    model: str = "google/siglip2-base-patch16-224"  # a Hugging Face name, or a folder
    ridge: float = Field(default=0.3, gt=0)  # higher keeps it closer to its sentences
    share: float = Field(default=0.4, ge=0, le=1)  # its say where there is a true label


class Supervised(Strict):
    """Stages 1 and 3: attributes, and if they are given weight, identities and pairs."""

    sets: tuple[ImageSet, ...] = Field(min_length=1)
    steps: int = Field(ge=1)
    optimiser: Literal["adamw", "muon"] = "adamw"
    learning_rate: float = Field(default=1.5e-3, gt=0)
    weight_decay: float = Field(default=0.05, ge=0)
    decay_share: float = Field(default=1.0, gt=0, le=1)  # how much of the cosine decay is run
    warmup_steps: int = Field(default=200, ge=1)
    small_share: float = Field(default=0.0, ge=0, le=1)  # this first share runs at `stored_hw`
    freeze: tuple[str, ...] = ()  # backbone modules that stop learning, which speeds up a step
    freeze_after: float = Field(default=0.0, ge=0, le=1)  # as a share of the steps
    mix_styles: tuple[str, ...] = ()  # backbone modules whose output statistics are shuffled
    attributes_only: bool = False  # train the attribute layers, and leave the embedding as it is
    identity_weight: float = 1.0
    triplet_weight: float = 0.5
    stripe_weight: float = 0.0  # each stripe of the picture must name the person by itself too
    verification_weight: float = 1.0  # with the architecture's `pair_heads`
    attribute_weight: float = 6.0
    balance: float = Field(default=0.0, ge=0, le=1)  # 1 weighs a rare attribute as a common one
    dropout: float = Field(default=0.0, ge=0, lt=1)  # of the features that the heads read
    colour: float = Field(default=1.0, ge=0)
    waist_up: float = Field(default=0.0, ge=0, le=1)  # the share of crops that lose their legs
    degraded: float = Field(default=0.0, ge=0, le=1)  # the share with shadows, and with grain
    checkpoint_steps: int = Field(default=500, ge=1)


class AttributeTriplets(Strict):
    """Stage 2: the attribute triplet loss, on the fully connected layers."""

    sets: tuple[ImageSet, ...] = Field(min_length=1)
    steps: int = Field(default=1000, ge=1)
    triplets_per_batch: int = Field(default=128, ge=1)
    learning_rate: float = Field(default=1e-4, gt=0)
    p: int = Field(default=10, ge=1, le=105)
    theta: float = 1.0
    gamma: float = 0.01
    layer: Literal["attributes", "fc7"] = "attributes"  # fc7 is the paper's control
    checkpoint_steps: int = Field(default=250, ge=1)


class Refit(Strict):
    """Before the stages: the start's embedding is fitted again, and takes in the colours."""

    sets: tuple[ImageSet, ...] = Field(min_length=1)
    ancestor: Path | None = None  # a model that the start was trained from, to average it with
    ancestor_share: float = Field(default=0.35, ge=0, le=1)
    crops_per_person: int = Field(default=6, ge=2)
    ridge: float = Field(default=0.5, gt=0)
    colour_ridge: float = Field(default=0.1, gt=0)
    colour_weight: float = Field(default=0.3, ge=0)  # the colours' length; the rest's is 1
    colour: float = Field(default=1.0, ge=0)
    waist_up: float = Field(default=0.0, ge=0, le=0.5)


class Recipe(Strict):
    """What `streamreid train` reads."""

    data: Path
    out: Path
    architecture: Architecture
    start: Path | None = None  # a model to go on from, instead of ImageNet weights
    pretrained: bool = True
    stored_hw: tuple[int, int] = (128, 64)  # the size at which crops are held in memory
    seed: int = Field(default=0, ge=0)
    threads: int = Field(default=1, ge=1)
    validation: tuple[ImageSet, ...] = ()  # cameras not trained on; they also give the calibration
    vetting: tuple[ImageSet, ...] = ()  # more such cameras, on which a shown attribute must hold
    teacher: Teacher = Teacher()
    refit: Refit | None = None
    stage1: Supervised | None = None
    stage2: AttributeTriplets | None = None
    stage3: Supervised | None = None
    notice: str = ""


def load_recipe(path: Path, **overrides: object) -> Recipe:
    """Overrides that are not None replace the file's top-level keys."""
    given = {key: value for key, value in overrides.items() if value is not None}
    return validated(Recipe, read_yaml(path) | given, path)
