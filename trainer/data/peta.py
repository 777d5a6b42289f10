"""PETA (Deng et al. 2014): `<subset>/archive/` holds pictures and a Label.txt."""

import re
from pathlib import Path

import numpy as np

from streamreid.appearance.vocabulary import PETA_ATTRIBUTES
from streamreid.arrays import Floats
from streamreid.errors import InputError
from trainer.data.samples import Sample

SPELLINGS = {"footwearSneakers": "footwearSneaker"}


def read_peta_subset(folder: Path) -> list[Sample]:
    """Read one subset, such as PETA/3DPeS. A file's name starts with its person's id."""
    labels_file = folder / "archive" / "Label.txt"
    if not labels_file.is_file():
        raise InputError(f"{folder}: expected a PETA subset, with archive/Label.txt")
    rows = [line.split() for line in labels_file.read_text().splitlines() if line.strip()]
    labels = {_person(row[0], labels_file): _vector(row[1:]) for row in rows}
    pictures = sorted(path for path in labels_file.parent.iterdir() if path != labels_file)
    people = [_person(path.name, path) for path in pictures]
    return [
        Sample(path, person, attributes=labels.get(person))
        for path, person in zip(pictures, people, strict=True)
    ]


def _person(name: str, where: Path) -> int:
    digits = re.match(r"\d+", name)
    if digits is None:
        raise InputError(f"{where}: expected {name!r} to start with a person's number")
    return int(digits[0])


def _vector(names: list[str]) -> Floats:
    present = {SPELLINGS.get(name, name) for name in names}
    return np.array([name in present for name in PETA_ATTRIBUTES], np.float32)
