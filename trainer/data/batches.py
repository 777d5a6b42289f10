"""Image sets in memory, and the P x K batches drawn from them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from streamreid.core.arrays import Image, Ints
from streamreid.core.errors import InputError
from streamreid.core.vocabulary import PETA_ATTRIBUTES
from trainer.data.augment import recolour, trim_sides
from trainer.data.layouts import TRAINING_READERS
from trainer.data.samples import DISTRACTOR, Sample, load_crops
from trainer.recipe import ImageSet


class LoadedSet:
    """A set's crops (N, H, W, 3), people (N,) numbered from 0, views (N,) and labels (N, A)."""

    def __init__(self, spec: ImageSet, crops: Image, people: Ints, cameras: Ints) -> None:
        self.spec = spec
        self.crops = crops
        self.people = np.unique(people, return_inverse=True)[1]
        # Where cameras are not known, each picture counts as a view of its own.
        self.views = cameras if cameras.any() else np.arange(len(crops))
        self.labels = np.full((len(crops), len(PETA_ATTRIBUTES)), np.nan, np.float32)
        self.rows_of = rows_by_label(self.people)
        # People with many pictures come up somewhat more often, so that each picture gets its turn.
        weights = np.sqrt([len(rows) for rows in self.rows_of])
        self._chances = weights / weights.sum()

    def draw(self, random: Generator) -> Ints:
        """The rows of one batch."""
        count = min(self.spec.people_per_batch, len(self.rows_of))
        each = self.spec.crops_per_person
        people = random.choice(len(self.rows_of), count, replace=False, p=self._chances)
        return np.concatenate(
            [np.resize(random.permutation(self.rows_of[p]), each) for p in people]
        )

    def crops_of(self, rows: Ints, random: Generator) -> Image:
        """The pictures of a batch's rows."""
        return trim_sides(self.crops[rows], self.spec.trim, random)


def rows_by_label(labels: Ints) -> list[Ints]:
    """The rows of each label from 0 up."""
    return list(np.split(np.argsort(labels, kind="stable"), np.bincount(labels).cumsum())[:-1])


def load_set(spec: ImageSet, root: Path, size_hw: tuple[int, int]) -> LoadedSet:
    samples = _read(spec, root)
    people, cameras = np.array([(sample.person, sample.camera) for sample in samples]).T
    loaded = LoadedSet(spec, load_crops(samples, size_hw), people, cameras)
    if spec.recoloured:
        loaded.crops = recolour(loaded.crops, loaded.people)
    for labels, sample in zip(loaded.labels, samples, strict=True):
        if spec.labelled and not spec.recoloured and sample.attributes is not None:
            labels[:] = sample.attributes
    return loaded


def _read(spec: ImageSet, root: Path) -> list[Sample]:
    samples = [
        sample
        if spec.shared_ids
        else replace(sample, person=sample.person * len(spec.folders) + number)
        for number, folder in enumerate(spec.folders)
        for sample in TRAINING_READERS[spec.layout](root / folder)
        if sample.person != DISTRACTOR
    ]
    people = sorted({sample.person for sample in samples})
    first, last = (round(share * len(people)) for share in spec.people_range)
    chosen = set(people[first:last])
    if not chosen:
        raise InputError(f"{spec.name}: holds nobody to train on")
    return [sample for sample in samples if sample.person in chosen]
