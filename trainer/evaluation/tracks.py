"""Scoring a `run --out` folder against MOTChallenge truth, with all cameras as one sequence."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from trackeval import metrics

from streamreid.core.arrays import Floats, iou
from streamreid.core.errors import InputError
from streamreid.tracking.assignment import assign
from streamreid.tracking.mot_files import corners, read_rows

MIN_IOU = 0.5


def score_run(result_dir: Path, truth_dir: Path) -> dict[str, float]:
    """Each truth file <camera>.txt is paired with the result of that name. Ids span cameras."""
    truth_files = sorted(truth_dir.glob("*.txt"))
    if not truth_files:
        raise InputError(f"{truth_dir}: expected a <camera>.txt of truth for each camera")
    frames = [frame for path in truth_files for frame in _frames(path, result_dir / path.name)]
    if not frames:
        raise InputError(f"{truth_dir}: the truth files are empty")
    people, ids, overlaps = zip(*frames, strict=True)
    data: dict[str, object] = {"num_timesteps": len(frames), "similarity_scores": overlaps}
    counts = {}
    for side, per_frame in (("gt", people), ("tracker", ids)):
        distinct, numbered = np.unique(np.concatenate(per_frame), return_inverse=True)
        counts[side] = data[f"num_{side}_ids"] = len(distinct)
        data[f"num_{side}_dets"] = len(numbered)
        data[f"{side}_ids"] = np.split(numbered, np.cumsum([len(each) for each in per_frame])[:-1])
    options = {"THRESHOLD": MIN_IOU, "PRINT_CONFIG": False}
    found = {
        k: v
        for metric in (metrics.HOTA, metrics.CLEAR, metrics.Identity)
        for k, v in metric(dict(options)).eval_sequence(data).items()
    }
    figures = {
        name: 100 * float(np.mean(found[name])) for name in ("IDF1", "HOTA", "DetA", "AssA", "MOTA")
    }
    return figures | {"people": counts["gt"], "ids": counts["tracker"]}


def _frames(truth_file: Path, result_file: Path) -> Iterator[tuple[Floats, Floats, Floats]]:
    """Each frame's true ids, found ids and IoUs. A box on an ignored person counts for nothing."""
    truth, result = (
        rows[np.argsort(rows[:, 0])] for rows in map(read_rows, (truth_file, result_file))
    )
    numbers = np.union1d(truth[:, 0], result[:, 0])
    by_frame = (
        np.split(rows, np.searchsorted(rows[:, 0], numbers[1:])) for rows in (truth, result)
    )
    for true, found in zip(*by_frame, strict=True):
        if len(np.unique(found[:, 1])) < len(found):
            raise InputError(f"{result_file}: frame {found[0, 0]:.0f} has one id on two boxes")
        overlaps = iou(corners(true), corners(found))
        counted = true[:, 6] != 0
        excused = [
            column
            for row, column in assign(overlaps * (overlaps >= MIN_IOU)).items()
            if not counted[row]
        ]
        yield (
            true[counted, 1],
            np.delete(found[:, 1], excused),
            np.delete(overlaps[counted], excused, axis=1),
        )
