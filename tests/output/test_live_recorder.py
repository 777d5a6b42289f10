"""A live run's files, against those of the recorder that keeps everything."""

import tracemalloc

import numpy as np
import pytest

from streamreid.core.observations import Observation, TrackerStep, TrackSplit
from streamreid.output import live_recorder
from streamreid.output.live_recorder import LiveRecorder
from streamreid.output.recorder import Recorder
from streamreid.tracking.mot_files import read_rows


def play(recorder, seconds, ids):
    """Two people at a time. One hides for 4 s in each 20; the other's track is cut, long after."""
    for tick in range(5 * seconds.start, 5 * seconds.stop):
        time = tick / 5
        turn, phase = divmod(tick, 100)
        hider = 4 * turn + 1 + (phase >= 50)
        walker = 4 * turn + 3 + (phase > 90)
        tracks = [walker] + [hider] * (not 30 <= phase < 50)
        ids.update({hider: 2 * turn + 1, walker: 2 * turn + 2 + 1000 * (phase > 90)})
        box = np.array([100.0 + phase, 50, 140 + phase, 150])
        seen = [Observation(t, time, box + 200 * (t == walker), 0.9, None) for t in tracks]
        splits = [TrackSplit(walker, walker + 1, time - 15)] * (phase == 90)
        recorder.add(TrackerStep(seen, splits, []), 5 * tick + 1, time, (480, 640))
        if tick % 5 == 0:
            recorder.note_ids(time, ids.get)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "live").mkdir()
    return tmp_path


def test_files_grow_as_it_goes_and_end_with_the_final_ids(folder, monkeypatch):
    monkeypatch.setattr(live_recorder, "ROWS_AT_ONCE", 37)
    live, whole, ids = LiveRecorder("hall", folder), Recorder("whole"), {}
    play(live, range(100), ids)
    assert read_rows(folder / "hall.txt")[-1, 0] > 25 * 90
    assert read_rows(folder / "live" / "hall.txt")[-1, 0] > 25 * 95
    play(whole, range(100), {})
    ids[3] = 77  # a merge, long after
    for recorder in (live, whole):
        recorder.save(folder, ids.get)
    assert {1, 77, 1002} < set(read_rows(folder / "hall.txt")[:, 1])
    assert (folder / "hall.txt").read_text() == (folder / "whole.txt").read_text()
    written, wanted = (read_rows(folder / "live" / name) for name in ("hall.txt", "whole.txt"))
    assert np.array_equal(written, wanted)
    assert sorted(path.name for path in folder.iterdir()) == ["hall.txt", "live", "whole.txt"]


def test_memory_does_not_grow(folder):
    class Gallery(dict):
        def update(self, ids):
            self.clear()
            super().update(ids)

    recorder, sizes = LiveRecorder("hall", folder), []
    tracemalloc.start()
    for start in (0, 100, 200, 300):
        play(recorder, range(start, start + 100), Gallery())
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[-1] - sizes[1] < 50_000  # keeping its rows would take ten times that
