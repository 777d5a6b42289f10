"""The records that every reader gives."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from streamreid.core.arrays import Floats, Image, Ints
from streamreid.core.errors import InputError
from streamreid.core.scaling import fit
from streamreid.video.pictures import read_picture

NO_CAMERA = 0  # for sets that do not say
JUNK = -1
DISTRACTOR = -2  # people: left out of a gallery; in it, and nobody's match


@dataclass(frozen=True, slots=True)
class Sample:
    """One picture of one person."""

    path: Path
    person: int  # valid within its set
    camera: int = NO_CAMERA
    attributes: Floats | None = None  # (105,) of 0 or 1, NaN where the set does not say
    extract: Callable[[], Image] | None = None  # for a picture that is only a part of its file

    def picture(self) -> Image:
        return self.extract() if self.extract else read_picture(self.path)


@dataclass(frozen=True, slots=True)
class Trial:
    """One split of a benchmark, as indices into its items."""

    query: Ints
    gallery: Ints
    train: Ints | None = None  # other people, on whom a metric may be learned


@dataclass(frozen=True, slots=True)
class Benchmark:
    """A test protocol. An item is one picture, or the pictures of one tracklet."""

    name: str
    items: list[list[Sample]]
    splits: list[Trial]  # results are averaged over these
    multi_query: list[list[Sample]] = field(default_factory=list)  # for each query of one split
    by_camera: bool = True  # whether a match in the query's own camera is ignored

    @property
    def people(self) -> Ints:
        return np.array([item[0].person for item in self.items])

    @property
    def cameras(self) -> Ints:
        return np.array([item[0].camera for item in self.items])


def load_crops(samples: Sequence[Sample], size_hw: tuple[int, int]) -> Image:
    """Return the pictures as one (N, H, W, 3) RGB array."""
    crops = np.empty((len(samples), *size_hw, 3), np.uint8)
    for crop, sample in zip(crops, samples, strict=True):
        crop[:] = fit(sample.picture(), size_hw)
    return crops


def numbers_in(path: Path, pattern: str, example: str) -> list[int]:
    """The numbers that `pattern` captures at the start of a file's name."""
    match = re.match(pattern, path.name)
    if match is None:
        raise InputError(f"{path}: expected a name like {example}")
    return [int(group) for group in match.groups()]


def read_mat(path: Path, variable: str) -> Any:
    from scipy.io import loadmat

    try:
        return loadmat(path, simplify_cells=True)[variable]
    except Exception as error:  # scipy raises many kinds for a damaged file
        raise InputError(f"{path}: expected a MATLAB file that holds {variable}") from error
