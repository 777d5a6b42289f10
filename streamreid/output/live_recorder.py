"""The track files of a live `run --out`, written as it goes, in bounded memory."""

import logging
import math
import tempfile
from collections import defaultdict, deque
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from streamreid.core.arrays import Floats
from streamreid.core.files import replacing
from streamreid.core.observations import TrackerStep
from streamreid.output.paths import HIDDEN_S, people_paths
from streamreid.output.recorder import LIVE_DELAY_S, NO_PERSON, PersonOf, Recorder
from streamreid.tracking.mot_files import format_tracks
from streamreid.tracking.trails import FRAME, TIME

LIVE_LAG_S = LIVE_DELAY_S + 1
SETTLED_LAG_S = HIDDEN_S + 2  # by then, whoever was only hidden has come back
KEPT_S = SETTLED_LAG_S + HIDDEN_S + 1
MAY_EXPIRE_S = 3600.0  # the shortest retention
TRACK, PERSON, COLUMNS = 7, 8, 9  # a stored row is a trail's, and these
ROWS_AT_ONCE = 20_000
log = logging.getLogger(__name__)

Paths = list[tuple[int, Floats]]


class LiveRecorder(Recorder):
    """Keeps the last seconds, and appends what is older with the ids as they stand.

    The boxes also go to a nameless file, from which `save` writes them again with the final ids.
    """

    def __init__(self, camera: str, folder: Path) -> None:
        super().__init__(camera)
        self._path = folder / f"{camera}.txt"
        self._live_path = folder / "live" / f"{camera}.txt"
        self._path.write_text("")
        self._live_path.write_text("")
        self._rows = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
        self._splits = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
        self._new_splits: list[tuple[float, ...]] = []
        self._frames: deque[tuple[float, int]] = deque()  # time and number
        self._live_until = 0  # the last frame that has been written
        self._settled_until = 0
        self._failed = False

    def add(self, step: TrackerStep, frame: int, time: float, size_hw: tuple[int, ...]) -> None:
        super().add(step, frame, time, size_hw)
        self._frames.append((time, frame))
        self._new_splits += [(split.old, split.new, split.since) for split in step.splits]

    def note_ids(self, time: float, person_of: PersonOf) -> None:
        super().note_ids(time, person_of)
        try:
            self._append(time, person_of)
        except OSError as error:  # watching matters more than these files
            if not self._failed:
                log.error("%s: %s; it will have gaps", self._path, error.strerror)
            self._failed = True
        if self._frames:
            self._forget_before(self._frames[-1][0] - KEPT_S)

    def save(self, folder: Path, person_of: PersonOf) -> None:
        with self._rows, self._splits:
            self._append(math.inf, person_of)
            if self._failed:  # the stored rows may be torn
                return
            with replacing(self._path) as partial, partial.open("w") as file:
                file.writelines(map(format_tracks, self._final_paths(person_of)))

    def _append(self, time: float, person_of: PersonOf) -> None:
        trails = self._trails.by_track()
        after = self._live_until
        self._live_until = self._frame_by(time - LIVE_LAG_S, after)
        _extend(self._live_path, _between(self._live_paths(trails), after, self._live_until))

        after = self._settled_until
        self._settled_until = self._frame_by(time - SETTLED_LAG_S, after)
        people = {track: person_of(track) for track in trails}
        paths = people_paths(trails, people, self.size_hw)
        _extend(self._path, _between(paths, after, self._settled_until))
        settled = _between(list(trails.items()), after, self._settled_until)
        blocks = [np.c_[rows, [(t, people[t] or NO_PERSON)] * len(rows)] for t, rows in settled]
        rows = np.concatenate([np.empty((0, COLUMNS)), *blocks])
        rows[np.argsort(rows[:, FRAME])].tofile(self._rows)
        np.array(self._new_splits, float).tofile(self._splits)
        self._new_splits.clear()

    def _frame_by(self, time: float, at_least: int) -> int:
        return max((frame for at, frame in self._frames if at <= time), default=at_least)

    def _forget_before(self, time: float) -> None:
        while self._frames[0][0] < time:
            self._frames.popleft()
        tracks = self._trails.forget_before(time)
        self._cut_from = {new: old for new, old in self._cut_from.items() if new in tracks}
        for track in self._ids.keys() - tracks - self._seen_at.keys():
            del self._ids[track]

    def _final_paths(self, person_of: PersonOf) -> Iterator[Paths]:
        """Stretch by stretch, each worked out with the seconds before and after it."""
        window = np.empty((0, COLUMNS))
        after = 0.0
        for rows in self._final_rows(person_of):
            window = np.concatenate([window, rows])
            ready = window[window[:, TIME] < window[:, TIME].max(initial=0) - HIDDEN_S]
            if len(ready):
                yield _between(self._paths_of(window), after, ready[-1, FRAME])
                after = ready[-1, FRAME]
                window = window[window[:, TIME] >= ready[-1, TIME] - HIDDEN_S]
        yield _between(self._paths_of(window), after, math.inf)

    def _paths_of(self, rows: Floats) -> Paths:
        people = np.unique(rows[:, PERSON]).astype(int).tolist()
        trails = {person: rows[rows[:, PERSON] == person, :TRACK] for person in people}
        return people_paths(trails, {person: person for person in people}, self.size_hw)

    def _final_rows(self, person_of: PersonOf) -> Iterator[Floats]:
        """The stored rows that have a person, with the splits and the ids that came later."""
        self._splits.seek(0)
        later = defaultdict(list)
        for old, new, since in np.fromfile(self._splits).reshape(-1, 3).tolist():
            later[old].append((new, since))
        end = self._frames[-1][0] if self._frames else 0.0
        self._rows.seek(0)
        while len(rows := np.fromfile(self._rows, count=ROWS_AT_ONCE * COLUMNS)):
            rows = rows.reshape(-1, COLUMNS)
            tracks = np.unique(rows[:, TRACK]).tolist()
            for track in tracks:  # it grows, by the tracks that were cut from these
                for new, since in later.get(track, ()):
                    rows[(rows[:, TRACK] == track) & (rows[:, TIME] >= since), TRACK] = new
                    tracks.append(new)
                own = rows[:, TRACK] == track
                if person := person_of(int(track)):
                    rows[own, PERSON] = person
                else:  # one that may have expired keeps the id that it had
                    rows[own & (rows[:, TIME] > end - MAY_EXPIRE_S), PERSON] = NO_PERSON
            yield rows[rows[:, PERSON] != NO_PERSON]


def _between(paths: Paths, after: float, until: float) -> Paths:
    """The parts of the paths whose frames follow one frame, up to and with another."""
    parts = [(n, rows[(rows[:, FRAME] > after) & (rows[:, FRAME] <= until)]) for n, rows in paths]
    return [(number, rows) for number, rows in parts if len(rows)]


def _extend(path: Path, paths: Paths) -> None:
    if paths:
        with path.open("a") as file:
            file.write(format_tracks(paths))
