"""MARS (Zheng et al. 2016): bbox_train/<person>/0001C1T0001F001.jpg, and info/query_IDX.mat."""

import itertools
from pathlib import Path

import numpy as np

from streamreid.core.errors import InputError
from streamreid.video.pictures import list_pictures
from trainer.data.folders import subfolders
from trainer.data.samples import DISTRACTOR, JUNK, Benchmark, Sample, Trial, numbers_in, read_mat


def read_mars_folder(folder: Path) -> list[Sample]:
    return [s for tracklet in _tracklets(folder) for s in tracklet if s.person != JUNK]


def mars_benchmark(root: Path) -> Benchmark:
    """The queries are rows of the test tracklets, junk included, in the order of their names."""
    tracklets = _tracklets(root / "bbox_test")
    index_file = root / "info" / "query_IDX.mat"
    queries = np.atleast_1d(read_mat(index_file, "query_IDX")).astype(int) - 1
    if queries.max() >= len(tracklets):
        raise InputError(
            f"{index_file}: names tracklet {queries.max() + 1}, but bbox_test has {len(tracklets)}"
        )
    gallery = np.flatnonzero([tracklet[0].person != JUNK for tracklet in tracklets])
    return Benchmark("MARS", tracklets, [Trial(queries, gallery)])


def _tracklets(folder: Path) -> list[list[Sample]]:
    paths = [path for person in subfolders(folder) for path in list_pictures(person)]
    tracklets = []
    for _, group in itertools.groupby(paths, key=lambda path: path.name.partition("F")[0]):
        pictures = list(group)
        person, camera = numbers_in(pictures[0], r"(?:00)?(-1|\d+)C(\d+)T", "0001C1T0001F001.jpg")
        tracklets.append([Sample(path, person or DISTRACTOR, camera) for path in pictures])
    return tracklets
