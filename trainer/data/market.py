"""Market-1501 (Zheng et al. 2015), and the sets that copy its layout, such as CUHK03-NP."""

import re
from pathlib import Path

import numpy as np
from scipy.io import loadmat

from streamreid.appearance.vocabulary import PETA_ATTRIBUTES
from streamreid.arrays import Floats
from streamreid.errors import InputError
from trainer.data.samples import Sample

NAME = re.compile(r"(-1|\d+)_c(\d+)")
UPPER_COLOURS = ("black", "blue", "green", "gray", "purple", "red", "white", "yellow")
LOWER_COLOURS = ("black", "blue", "brown", "gray", "green", "pink", "purple", "white", "yellow")
# PETA attribute: (field of market_attribute.mat, the value that means yes). Lin et al. 2019.
SAME_MEANING = {
    "personalMale": ("gender", 1),
    "personalFemale": ("gender", 2),
    "hairShort": ("hair", 1),
    "hairLong": ("hair", 2),
    "upperBodyLongSleeve": ("up", 1),
    "accessoryHat": ("hat", 2),
    "carryingBackpack": ("backpack", 2),
    **{
        f"{part}Body{colour.replace('gray', 'grey').title()}": (prefix + colour, 2)
        for part, prefix, colours in (
            ("upper", "up", UPPER_COLOURS),
            ("lower", "down", LOWER_COLOURS),
        )
        for colour in colours
    },
}


def read_market_folder(folder: Path) -> list[Sample]:
    """Read a folder such as bounding_box_train, with the attribute file beside it if any."""
    pictures = sorted(path for path in folder.glob("*") if path.suffix in (".jpg", ".png"))
    if not pictures:
        raise InputError(f"{folder}: expected pictures named like 0002_c1s1_000451_03.jpg")
    labels_file = folder.parent / "market_attribute.mat"
    labels = _attributes(labels_file) if labels_file.is_file() else {}
    samples = []
    for path in pictures:
        name = NAME.match(path.name)
        if name is None:
            raise InputError(f"{path}: expected a name like 0002_c1s1_000451_03.jpg")
        samples.append(Sample(path, int(name[1]), int(name[2]), labels.get(int(name[1]))))
    return samples


def _attributes(path: Path) -> dict[int, Floats]:
    """Each person's labels in PETA's vocabulary."""
    labels: dict[int, Floats] = {}
    for half in loadmat(path, simplify_cells=True)["market_attribute"].values():
        vectors = np.full((len(half["image_index"]), len(PETA_ATTRIBUTES)), np.nan, np.float32)
        for name, (field, yes) in SAME_MEANING.items():
            vectors[:, PETA_ATTRIBUTES.index(name)] = half[field] == yes
        labels.update(zip(map(int, half["image_index"]), vectors, strict=True))
    return labels
