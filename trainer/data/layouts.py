"""Which reader a set needs."""

from collections.abc import Callable
from pathlib import Path

from streamreid.core.errors import InputError
from trainer.data import two_cameras
from trainer.data.cuhk03 import cuhk03_benchmark, read_cuhk03_training
from trainer.data.folders import folders_benchmark, read_person_folders
from trainer.data.market import market_benchmark, read_market_folder
from trainer.data.mars import mars_benchmark, read_mars_folder
from trainer.data.peta import peta_benchmark, read_peta_subset
from trainer.data.samples import Benchmark, Sample
from trainer.data.trajectories import read_trajectories

TRAINING_READERS: dict[str, Callable[[Path], list[Sample]]] = {
    "market": read_market_folder,
    "peta": read_peta_subset,
    "cuhk03": read_cuhk03_training,
    "mars": read_mars_folder,
    "motchallenge": read_trajectories,
    "folders": read_person_folders,
}
# What marks each layout, below the folder that is given.
BENCHMARKS: dict[str, Callable[[Path], Benchmark]] = {
    "bounding_box_test": market_benchmark,
    "detected/bounding_box_test": lambda root: market_benchmark(root / "detected"),
    "cam_a": two_cameras.viper_benchmark,
    "single_shot": two_cameras.prid_benchmark,
    "probe": two_cameras.grid_benchmark,
    "sequences": two_cameras.ilids_vid_benchmark,
    "i-LIDS-VID/sequences": lambda root: two_cameras.ilids_vid_benchmark(root / "i-LIDS-VID"),
    "bbox_test": mars_benchmark,
    "cuhk-03.mat": lambda root: cuhk03_benchmark(root / "cuhk-03.mat"),
    "archive": peta_benchmark,
}
PARTS_OF_LAYOUTS = ("query", "bounding_box_train", "cam_b", "gallery", "bbox_train", "*/archive")


def open_benchmark(root: Path) -> Benchmark:
    if root.is_file():
        return cuhk03_benchmark(root)
    if not root.is_dir():
        raise InputError(f"{root}: no such folder")
    for mark, read in BENCHMARKS.items():
        if (root / mark).exists():
            return read(root)
    if any(any(root.glob(part)) for part in PARTS_OF_LAYOUTS) or not any(root.glob("*/*.*")):
        raise InputError(
            f"{root}: expected a folder for each person, or one of: {', '.join(BENCHMARKS)}"
        )
    return folders_benchmark(root)
