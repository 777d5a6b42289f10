"""MOTChallenge text files: `frame,id,left,top,width,height,score,...`, with frames from 1."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from streamreid.core.arrays import Floats
from streamreid.core.errors import InputError
from streamreid.core.observations import Detections
from streamreid.tracking.trails import BOX, FRAME, SCORE

COLUMNS = "frame,id,left,top,width,height,score"
SEPARATOR = re.compile(r"\s*[,;]\s*|\s+")
SYNONYMS = {"w": "width", "h": "height", "conf": "score", "confidence": "score"}
MAX_FRAME = 100_000_000
MAX_BOXES_PER_FRAME = 2000


def read_rows(path: Path, optional_columns: int = 0) -> Floats:
    """Return the first seven columns, and any optional ones, which are -1 where absent.

    A header row may give them in another order. Blank lines are passed over.
    """
    width = 7 + optional_columns
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: expected UTF-8 text") from error
    rows: list[list[float]] = []
    order: list[int] = []
    for number, line in enumerate(lines, 1):
        cells = SEPARATOR.split(line.replace('"', "").strip())
        if not rows and any("frame" in cell.lower() for cell in cells):
            order = _column_order([cell for cell in cells if cell != "#"], path)
        elif any(cells) and not line.startswith("#"):
            cells = [cells[place] for place in order if place < len(cells)] or cells
            rows.append(_parse(line, cells[:width], f"{path}, line {number}"))
            rows[-1] += [-1] * (width - len(rows[-1]))
    return np.array(rows).reshape(-1, width)


def _column_order(header: list[str], path: Path) -> list[int]:
    """Where each column is; empty if the header names too few to tell, and none is out of place."""
    names = [name.lower().removeprefix("bb_") for name in header]
    names = [SYNONYMS.get(name, name) for name in names]
    wanted = COLUMNS.split(",")
    if set(wanted) <= set(names):
        order = [names.index(name) for name in wanted]
        return order + [place for place in range(len(names)) if place not in order]
    misplaced = any(name in names and names.index(name) != n for n, name in enumerate(wanted))
    if misplaced or "frame" not in names[0] or {"x2", "xmax", "right"} & set(names):
        raise InputError(f"{path}: expected the columns {COLUMNS}")
    return []


def _parse(line: str, cells: list[str], where: str) -> list[float]:
    if "," in line and (";" in line or "\t" in line.strip()):
        raise InputError(f"{where}: has two kinds of separator; write decimals with a point")
    try:
        row = [float(cell) for cell in cells]
    except ValueError:
        row = []
    if len(row) < 7:
        raise InputError(f"{where}: expected the numbers {COLUMNS}, not {line[:60]!r}")
    if not (1 <= row[0] <= MAX_FRAME and row[0].is_integer()):
        raise InputError(f"{where}: the frame must be a whole number from 1 to {MAX_FRAME:,}")
    return row


def corners(rows: Floats) -> Floats:
    """The rows' boxes as xyxy."""
    return np.hstack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]])


def read_detections(path: Path) -> dict[int, Detections]:
    """The frames that have boxes, in order. The order of the file's lines makes no difference."""
    rows = read_rows(path)
    rows = rows[np.lexsort(rows[:, [5, 4, 3, 2, 6, 0]].T)]
    frames, firsts, counts = np.unique(rows[:, 0], return_index=True, return_counts=True)
    if counts.max(initial=0) > MAX_BOXES_PER_FRAME:
        raise InputError(f"{path}: a frame has more than {MAX_BOXES_PER_FRAME} boxes")
    everything = Detections(corners(rows), rows[:, 6])
    return {
        int(frame): everything.select(np.arange(first, first + count))
        for frame, first, count in zip(frames, firsts, counts, strict=True)
    }


def write_tracks(path: Path, trails: Iterable[tuple[int, Floats]]) -> None:
    """Write (id, trail) pairs, sorted by frame and id."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(format_tracks(trails))


def format_tracks(trails: Iterable[tuple[int, Floats]]) -> str:
    """The lines of (id, trail) pairs, sorted by frame and id."""
    blocks = [np.empty((0, 7))]
    for number, trail in trails:
        corner = trail[:, BOX][:, :2]
        size = trail[:, BOX][:, 2:] - corner
        blocks.append(
            np.c_[trail[:, FRAME], np.full(len(trail), number), corner, size, trail[:, SCORE]]
        )
    rows = np.concatenate(blocks)
    rows = rows[np.lexsort((rows[:, 1], rows[:, 0]))]
    line = "%d,%d,%.2f,%.2f,%.2f,%.2f,%.3f,-1,-1,-1\n"
    return line * len(rows) % tuple(rows.ravel().tolist())
