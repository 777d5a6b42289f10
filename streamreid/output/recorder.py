"""Remembering one camera's tracks and ids, for the files of `run --out`."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np

from streamreid.core.arrays import Floats
from streamreid.core.observations import TrackerStep
from streamreid.output.paths import one_row_per_frame, people_paths
from streamreid.tracking.mot_files import write_tracks
from streamreid.tracking.trails import FRAME, TIME, Trails, fill

LIVE_DELAY_S = 2.0
NO_PERSON = 0

PersonOf = Callable[[int], int | None]


class Recorder:
    """Keeps everything until `save`, which suits a recording."""

    def __init__(self, camera: str) -> None:
        self.camera = camera
        self.size_hw: tuple[int, ...] = (1, 1)
        self.paths: list[tuple[int, Floats]] = []  # (person, trail), once saved
        self._trails = Trails()
        self._seen_at: dict[int, float] = {}  # tracks whose live id may still be asked for
        self._cut_from: dict[int, int] = {}
        self._ids: dict[int, list[tuple[float, int]]] = defaultdict(lambda: [(-np.inf, NO_PERSON)])

    def add(self, step: TrackerStep, frame: int, time: float, size_hw: tuple[int, ...]) -> None:
        """Record the tracker's step on one frame."""
        self.size_hw = size_hw
        self._trails.add(step, frame, time)
        self._seen_at.update((seen.track, time) for seen in step.seen)
        for split in step.splits:  # until now, the new track's boxes went by the old one's id
            self._cut_from[split.new] = split.old
            self._ids[split.new] = list(self._ids[split.old])
            self._seen_at[split.new] = time

    def note_ids(self, time: float, person_of: PersonOf) -> None:
        """Record the ids as they stand now."""
        self._seen_at = {t: at for t, at in self._seen_at.items() if time - at < 5 * LIVE_DELAY_S}
        for track in self._seen_at:
            person = person_of(track) or NO_PERSON
            if person != self._ids[track][-1][1]:
                self._ids[track].append((time, person))

    def save(self, folder: Path, person_of: PersonOf) -> None:
        """Write the file with the final ids, and the one with the live ids."""
        trails = self._trails.by_track()
        self.paths = people_paths(
            trails, {track: person_of(track) for track in trails}, self.size_hw
        )
        write_tracks(folder / f"{self.camera}.txt", self.paths)
        write_tracks(folder / "live" / f"{self.camera}.txt", self._live_paths(trails))

    def _live_paths(self, trails: dict[int, Floats]) -> list[tuple[int, Floats]]:
        """Only what was known 2 s after each frame: its id, and the far end of a gap."""
        by_person: dict[int, list[Floats]] = defaultdict(list)
        for track, trail in trails.items():
            parent = self._cut_from.get(track, 0)
            joined = np.concatenate([trails.get(parent, trail[:0])[-1:], trail])
            rows = fill(joined)
            next_seen = trail[np.searchsorted(trail[:, FRAME], rows[:, FRAME]), TIME]
            people = self._live_ids(track, rows)
            # The frames across a cut count once both sides have the same id.
            across = rows[:, FRAME] < trail[0, FRAME]
            people[across & (people != self._live_ids(parent, rows))] = NO_PERSON
            people[next_seen > rows[:, TIME] + LIVE_DELAY_S] = NO_PERSON
            for person in set(people.tolist()) - {NO_PERSON}:
                by_person[int(person)].append(rows[people == person])
        return [
            (person, one_row_per_frame(np.concatenate(parts)))
            for person, parts in by_person.items()
        ]

    def _live_ids(self, track: int, rows: Floats) -> Floats:
        times, ids = np.array(self._ids[track]).T
        return np.asarray(ids[np.searchsorted(times, rows[:, TIME] + LIVE_DELAY_S, "right") - 1])
