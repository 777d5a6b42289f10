"""VIPeR, PRID 2011, GRID and iLIDS-VID: two views, scored over ten seeded halves of the people."""

from pathlib import Path

import numpy as np

from streamreid.video.pictures import list_pictures
from trainer.data.folders import subfolders
from trainer.data.samples import DISTRACTOR, Benchmark, Sample, Trial, numbers_in

SPLITS = 10
PRID_SHARED = 200  # only the first people of each camera are in both


def viper_benchmark(root: Path) -> Benchmark:
    probes, gallery = (
        [
            [Sample(p, numbers_in(p, r"(\d+)_", "000_45.bmp")[0], camera)]
            for p in list_pictures(root / name)
        ]
        for camera, name in ((1, "cam_a"), (2, "cam_b"))
    )
    return _halves("VIPeR", probes, gallery)


def prid_benchmark(root: Path) -> Benchmark:
    def read(name: str, camera: int) -> list[list[Sample]]:
        paths = list_pictures(root / "single_shot" / name)
        people = [numbers_in(path, r"person_(\d+)", "person_0001.png")[0] for path in paths]
        return [
            [Sample(path, p if p <= PRID_SHARED else DISTRACTOR, camera)]
            for path, p in zip(paths, people, strict=True)
        ]

    return _halves(
        "PRID",
        [item for item in read("cam_a", 1) if item[0].person != DISTRACTOR],
        read("cam_b", 2),
    )


def grid_benchmark(root: Path) -> Benchmark:
    def read(name: str) -> list[list[Sample]]:
        named = [
            (p, numbers_in(p, r"(\d+)_(\d+)_", "0001_1_25004_107_32_106_221.jpeg"))
            for p in list_pictures(root / name)
        ]
        return [[Sample(path, person or DISTRACTOR, camera)] for path, (person, camera) in named]

    return _halves("GRID", read("probe"), read("gallery"))


def ilids_vid_benchmark(root: Path) -> Benchmark:
    probes, gallery = (
        [
            [
                Sample(path, numbers_in(folder, r"person(\d+)", "person001")[0], camera)
                for path in list_pictures(folder)
            ]
            for folder in subfolders(root / "sequences" / f"cam{camera}")
        ]
        for camera in (1, 2)
    )
    return _halves("iLIDS-VID", probes, gallery)


def _halves(name: str, probes: list[list[Sample]], gallery: list[list[Sample]]) -> Benchmark:
    """Half of the people are for training; the gallery holds everybody else."""
    people = np.array([item[0].person for item in probes + gallery])
    is_probe = np.arange(len(people)) < len(probes)
    shared = np.intersect1d(people[is_probe], people[~is_probe])
    splits = []
    for seed in range(SPLITS):
        trained = np.isin(
            people, np.random.default_rng(seed).permutation(shared)[: len(shared) // 2]
        )
        splits.append(
            Trial(
                *(
                    np.flatnonzero(part)
                    for part in (is_probe & ~trained, ~is_probe & ~trained, trained)
                )
            )
        )
    return Benchmark(name, probes + gallery, splits, by_camera=False)
