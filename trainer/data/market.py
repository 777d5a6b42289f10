"""Market-1501 (Zheng et al. 2015), and the sets that copy its layout, such as CUHK03-NP."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from streamreid.core.arrays import Floats
from streamreid.core.vocabulary import PETA_ATTRIBUTES
from streamreid.video.pictures import list_pictures
from trainer.data.samples import DISTRACTOR, JUNK, Benchmark, Sample, Trial, numbers_in, read_mat

UPPER_COLOURS = ("black", "blue", "green", "gray", "purple", "red", "white", "yellow")
LOWER_COLOURS = ("black", "blue", "brown", "gray", "green", "pink", "purple", "white", "yellow")
# PETA attribute: the values of market_attribute.mat's fields that mean yes. Lin et al. 2019.
SAME_MEANING = {
    "personalMale": {"gender": 1},
    "personalFemale": {"gender": 2},
    "hairShort": {"hair": 1},
    "hairLong": {"hair": 2},
    "upperBodyLongSleeve": {"up": 1},
    "upperBodyShortSleeve": {"up": 2},
    "lowerBodyShorts": {"down": 2, "clothes": 2},
    "lowerBodyShortSkirt": {"down": 2, "clothes": 1},
    "lowerBodyLongSkirt": {"down": 1, "clothes": 1},
    "accessoryHat": {"hat": 2},
    "carryingBackpack": {"backpack": 2},
    "carryingMessengerBag": {"bag": 2},
    **{
        f"{part}Body{colour.replace('gray', 'grey').title()}": {prefix + colour: 2}
        for part, prefix, colours in (
            ("upper", "up", UPPER_COLOURS),
            ("lower", "down", LOWER_COLOURS),
        )
        for colour in colours
    },
}


def read_market_folder(folder: Path) -> list[Sample]:
    """Read a folder such as bounding_box_train, with the attribute file beside it if any."""
    labels_file = folder.parent / "market_attribute.mat"
    labels = _attributes(labels_file) if labels_file.is_file() else {}
    samples = []
    for path in list_pictures(folder):
        person, camera = numbers_in(path, r"(-1|\d+)_c(\d+)", "0002_c1s1_000451_03.jpg")
        if person != JUNK:
            samples.append(Sample(path, person or DISTRACTOR, camera, labels.get(person)))
    return samples


def market_benchmark(root: Path) -> Benchmark:
    """Multiple queries are the person's gt_bbox pictures from the query's camera."""
    queries, gallery = (read_market_folder(root / name) for name in ("query", "bounding_box_test"))
    train_folder = root / "bounding_box_train"
    train = read_market_folder(train_folder) if train_folder.is_dir() else []
    parts = np.split(
        np.arange(len(queries + gallery + train)), np.cumsum([len(queries), len(gallery)])
    )
    drawn: dict[tuple[int, int], list[Sample]] = defaultdict(list)
    for sample in read_market_folder(root / "gt_bbox") if (root / "gt_bbox").is_dir() else ():
        drawn[sample.person, sample.camera].append(sample)
    multi_query = [drawn.get((q.person, q.camera), [q]) for q in queries] if drawn else []
    items = [[sample] for sample in queries + gallery + train]
    return Benchmark(
        root.resolve().name,
        items,
        [Trial(parts[0], parts[1], parts[2] if train else None)],
        multi_query,
    )


def _attributes(path: Path) -> dict[int, Floats]:
    """Each person's labels in PETA's vocabulary."""
    labels: dict[int, Floats] = {}
    for half in read_mat(path, "market_attribute").values():
        vectors = np.full((len(half["image_index"]), len(PETA_ATTRIBUTES)), np.nan, np.float32)
        for name, fields in SAME_MEANING.items():
            matches = [half[field] == yes for field, yes in fields.items()]
            vectors[:, PETA_ATTRIBUTES.index(name)] = np.all(matches, axis=0)
        labels.update(zip(map(int, half["image_index"]), vectors, strict=True))
    return labels
