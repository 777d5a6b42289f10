"""Tracks' histories, and their boxes in the frames that were skipped or hid them."""

from collections import defaultdict

import numpy as np

from streamreid.core.arrays import Floats
from streamreid.core.observations import TrackerStep

FRAME, TIME, BOX, SCORE = 0, 1, slice(2, 6), 6  # the columns of a trail


class Trails:
    """Collects one camera's tracker steps as an (N, 7) trail per track."""

    def __init__(self) -> None:
        self._rows: dict[int, list[tuple[float, ...]]] = defaultdict(list)
        self._frame_at: dict[float, int] = {}

    def add(self, step: TrackerStep, frame: int, time: float) -> None:
        self._frame_at[time] = frame
        for seen in step.seen:
            row = (self._frame_at[seen.time], seen.time, *seen.box_xyxy.tolist(), seen.score)
            self._rows[seen.track].append(row)
        for split in step.splits:
            rows = self._rows[split.old]
            self._rows[split.old] = [row for row in rows if row[TIME] < split.since]
            self._rows[split.new] = rows[len(self._rows[split.old]) :]

    def forget_before(self, time: float) -> set[int]:
        """Drop the earlier rows, and return the tracks that still have some."""
        self._frame_at = {at: frame for at, frame in self._frame_at.items() if at >= time}
        for track, rows in list(self._rows.items()):
            rows[:] = [row for row in rows if row[TIME] >= time]
            if not rows:
                del self._rows[track]
        return set(self._rows)

    def by_track(self) -> dict[int, Floats]:
        return {track: np.array(rows) for track, rows in self._rows.items() if rows}


def fill(trail: Floats) -> Floats:
    """Give a trail a row for every frame from its first to its last, along straight lines."""
    frames = np.arange(trail[0, FRAME], trail[-1, FRAME] + 1)
    return np.stack([np.interp(frames, trail[:, FRAME], column) for column in trail.T], axis=1)
