"""Crops along MOTChallenge trajectories: <sequence>/img1/ and <sequence>/gt/gt.txt."""

from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from streamreid.appearance.crops import cut
from streamreid.core.arrays import Floats, Image
from streamreid.core.errors import InputError
from streamreid.tracking.mot_files import corners, read_rows
from streamreid.video.pictures import list_pictures, read_picture
from trainer.data.samples import Sample

EVERY_NTH_FRAME = 5
MIN_HEIGHT_PX = 50
MIN_VISIBLE = 0.6
_frame = lru_cache(maxsize=2)(read_picture)


def read_trajectories(sequence: Path) -> list[Sample]:
    """In frame order. Boxes that are marked as ignored, mostly hidden or tiny are left out."""
    truth_file = sequence / "gt" / "gt.txt"
    frames = list_pictures(sequence / "img1")
    rows = read_rows(truth_file, optional_columns=2)
    if rows[:, 0].max(initial=0) > len(frames):
        raise InputError(
            f"{truth_file}: names frame {rows[:, 0].max():.0f}, but img1 has {len(frames)}"
        )
    # From MOT16 on, column 8 is the class (1 is a pedestrian) and column 9 the visible share.
    hidden = (rows[:, 7] == 1) & (rows[:, 8] >= 0) & (rows[:, 8] < MIN_VISIBLE)
    rows = rows[
        (rows[:, 0] % EVERY_NTH_FRAME == 1)
        & (rows[:, 6] != 0)
        & (rows[:, 5] >= MIN_HEIGHT_PX)
        & ~hidden
    ]
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    paths = [frames[int(frame) - 1] for frame in rows[:, 0]]
    return [
        Sample(path, int(person), extract=partial(_crop, path, box))
        for path, person, box in zip(paths, rows[:, 1], corners(rows), strict=True)
    ]


def _crop(path: Path, box_xyxy: Floats) -> Image:
    return cut(_frame(path), box_xyxy)
