"""PETA (Deng et al. 2014): `<subset>/archive/` holds pictures and a Label.txt."""

import re
from pathlib import Path

import numpy as np

from streamreid.core.arrays import Floats
from streamreid.core.errors import InputError
from streamreid.core.vocabulary import PETA_ATTRIBUTES
from streamreid.video.pictures import list_pictures
from trainer.data.samples import NO_CAMERA, Benchmark, Sample, numbers_in

SPELLINGS = {"footwearSneakers": "footwearSneaker"}
CLIP = re.compile(r"\d+_(\d+)_FRAME")  # 3DPeS names the clip, and each clip is from one camera


def read_peta_subset(folder: Path) -> list[Sample]:
    """Read one subset, such as PETA/3DPeS. A file's name starts with its person's id."""
    labels_file = folder / "archive" / "Label.txt"
    if not labels_file.is_file():
        raise InputError(f"{folder}: expected a PETA subset, with archive/Label.txt")
    labels = {}
    for number, line in enumerate(labels_file.read_text("utf-8-sig", "replace").splitlines(), 1):
        if person := re.match(r"\s*(\d+)", line):
            labels[int(person[1])] = _vector(line.split()[1:])
        elif line.strip():
            raise InputError(
                f"{labels_file}, line {number}: expected a person's number, then attributes"
            )
    samples = []
    for path in list_pictures(labels_file.parent):
        (person_id,) = numbers_in(path, r"(\d+)", "0001_001.jpg")
        clip = CLIP.match(path.name)
        samples.append(
            Sample(path, person_id, int(clip[1]) if clip else NO_CAMERA, labels.get(person_id))
        )
    return samples


def peta_benchmark(folder: Path) -> Benchmark:
    """A subset serves to measure attributes only."""
    return Benchmark(f"PETA {folder.name}", [[sample] for sample in read_peta_subset(folder)], [])


def _vector(names: list[str]) -> Floats:
    present = {SPELLINGS.get(name, name) for name in names}
    return np.array([name in present for name in PETA_ATTRIBUTES], np.float32)
