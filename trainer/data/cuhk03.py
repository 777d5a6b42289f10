"""CUHK03 as its authors publish it (Li et al. 2014): one MATLAB 7.3 file, with 20 test sets."""

from functools import partial
from pathlib import Path

import h5py
import numpy as np

from streamreid.core.arrays import Image
from streamreid.core.errors import InputError
from trainer.data.samples import Benchmark, Sample, Trial

PER_PAIR = 10_000  # a person's id is camera pair * this + row, both from 1
PER_VIEW = 5  # the first five cells of a row are one camera, the rest the other


def read_cuhk03_training(path: Path) -> list[Sample]:
    """The people whom the first test set leaves out."""
    samples, test_sets = _read(path)
    return [sample for sample in samples if sample.person not in test_sets[0]]


def cuhk03_benchmark(path: Path) -> Benchmark:
    """Each picture from the second camera searches one seeded picture a person from the first."""
    samples, test_sets = _read(path)
    people, views = np.array([(sample.person, sample.camera % 2) for sample in samples]).T
    splits = []
    for seed, test_set in enumerate(test_sets):
        tested = np.isin(people, list(test_set))
        shuffled = np.random.default_rng(seed).permutation(np.flatnonzero(tested & (views == 1)))
        gallery = shuffled[np.unique(people[shuffled], return_index=True)[1]]
        splits.append(
            Trial(np.flatnonzero(tested & (views == 0)), gallery, np.flatnonzero(~tested))
        )
    return Benchmark(
        "CUHK03",
        [[s] for s in samples],
        splits,
    )


def _read(path: Path) -> tuple[list[Sample], list[set[int]]]:
    try:
        file = h5py.File(path, "r")
        samples = [
            Sample(
                path,
                pair * PER_PAIR + row + 1,
                2 * pair - (cell < PER_VIEW),
                extract=partial(_picture, file[picture]),
            )
            for pair, cells in enumerate(file["detected"][()].ravel(), 1)
            for (cell, row), picture in np.ndenumerate(file[cells][()])
            if file[picture].ndim == 3  # some cells are empty
        ]
        test_sets = [
            set((file[s][0] * PER_PAIR + file[s][1]).astype(int).tolist())
            for s in file["testsets"][()].ravel()
        ]
    except (OSError, KeyError, ValueError) as error:
        raise InputError(f"{path}: expected cuhk-03.mat, with `detected` and `testsets`") from error
    return samples, test_sets


def _picture(stored: h5py.Dataset) -> Image:
    return np.ascontiguousarray(stored[()].T)
