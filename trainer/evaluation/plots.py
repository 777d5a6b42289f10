"""Pictures of results."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure

from streamreid.core.arrays import Floats, Image
from streamreid.core.scaling import fit
from streamreid.video.pictures import to_jpeg
from trainer.data.samples import Sample

QUERY = (90, 90, 90)
RIGHT = (30, 170, 70)
WRONG = (215, 45, 45)


def plot_curves(logs: Sequence[Path], path: Path) -> None:
    """A column for each stage: its losses above, and its validation below."""
    figure = Figure((4.5 * len(logs), 6), layout="constrained")
    for log, (above, below) in zip(
        logs, figure.subplots(2, len(logs), squeeze=False).T, strict=True
    ):
        rows = [json.loads(line) for line in log.read_text().splitlines()]
        for name in sorted(rows[-1].keys() - {"step", "cpu_seconds"}):
            points = np.array([(row["step"], row[name]) for row in rows if name in row])
            (below if name.endswith("mAP") else above).plot(*points.T, marker=".", label=name)
        above.set(title=log.stem, ylabel="loss", yscale="log")
        below.set(xlabel="step", ylabel="held-out mAP (%)")
        for axes in (above, below):
            axes.grid(alpha=0.3)
            if axes.lines:
                axes.legend()
    figure.savefig(path, dpi=110)


def plot_cmc(title: str, curves: Mapping[str, Floats], path: Path) -> None:
    figure = Figure((7, 4.8 + 0.2 * len(curves)), layout="constrained")
    axes = figure.subplots()
    for name, cmc in curves.items():
        axes.plot(np.arange(1, 21), cmc[:20], marker=".", label=f"{cmc[0]:.1f}  {name}")
    axes.set(xlabel="rank", ylabel="queries matched (%)", xticks=(1, 5, 10, 15, 20))
    axes.set_title(title, parse_math=False)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside lower center", title="rank-1", fontsize="small")
    figure.savefig(path, dpi=120)


def plot_heat_map(rank1: Floats, weights: Sequence[float], path: Path) -> None:
    figure = Figure((5.5, 4.5), layout="constrained")
    axes = figure.subplots()
    figure.colorbar(axes.imshow(rank1, origin="lower"), label="rank-1 (%)")
    for (row, column), value in np.ndenumerate(rank1):
        axes.text(
            column,
            row,
            f"{value:.1f}",
            ha="center",
            va="center",
            color="k" if value > (rank1.max() + rank1.min()) / 2 else "w",
        )
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(range(len(weights)), [f"{weight:g}" for weight in weights])
    axes.set(xlabel="y, the weight of identification", ylabel="x, the weight of verification")
    figure.savefig(path, dpi=120)


def draw_rank_lists(lists: Sequence[Sequence[Sample]], path: Path) -> None:
    """Each list is a query, then its best matches: green for right, red for wrong."""

    def framed(sample: Sample, colour: tuple[int, int, int]) -> Image:
        inner = cv2.copyMakeBorder(
            fit(sample.picture(), (128, 64)), 4, 4, 4, 4, cv2.BORDER_CONSTANT, value=colour
        )
        return np.pad(
            inner, ((3, 3), (3, 14 if colour == QUERY else 3), (0, 0)), constant_values=255
        )

    rows = [
        np.hstack(
            [
                framed(query, QUERY),
                *(framed(m, RIGHT if m.person == query.person else WRONG) for m in matches),
            ]
        )
        for query, *matches in lists
    ]
    width = min(row.shape[1] for row in rows)
    path.write_bytes(to_jpeg(np.vstack([row[:, :width] for row in rows]), 92))
