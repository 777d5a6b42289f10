"""A plain folder of pictures per person."""

from pathlib import Path

import numpy as np

from streamreid.core.errors import InputError
from streamreid.video.pictures import list_pictures
from trainer.data.samples import Benchmark, Sample, Trial


def subfolders(folder: Path) -> list[Path]:
    found = sorted(
        p for p in folder.glob("*") if p.is_dir() and not p.name.startswith((".", "__MACOSX"))
    )
    if not found:
        raise InputError(f"{folder}: expected a folder with a subfolder for each person")
    return found


def read_person_folders(root: Path) -> list[Sample]:
    return [
        Sample(path, person)
        for person, folder in enumerate(subfolders(root))
        for path in list_pictures(folder)
    ]


def folders_benchmark(root: Path) -> Benchmark:
    """Each person's first picture searches all the other pictures."""
    samples = read_person_folders(root)
    first = np.diff([sample.person for sample in samples], prepend=-1) > 0
    split = Trial(np.flatnonzero(first), np.flatnonzero(~first))
    return Benchmark(root.resolve().name, [[s] for s in samples], [split], by_camera=False)
