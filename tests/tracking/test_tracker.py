import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamreid.core.arrays import unit
from streamreid.core.observations import NOBODY, CropFeatures, Detections
from streamreid.tracking import Tracker
from streamreid.tracking.sort import PublishedSort
from streamreid.tracking.trails import BOX, TIME, Trails


def box(x, height=100):
    return [x, 200 - height, x + 0.4 * height, 200]


def found(*boxes, score=0.9):
    return Detections(np.array(boxes, float).reshape(-1, 4), np.full(len(boxes), score))


class Clothes:
    """Gives each box the look of the person who is said to be in it."""

    def __init__(self, wearers, random):
        self.wearers, self.random = wearers, random

    def quality(self, detections):
        return np.ones(len(detections))

    def look(self, boxes, quality):
        vectors = [np.eye(32)[self.wearers[b[0]]] + self.random.normal(0, 0.06, 32) for b in boxes]
        return [CropFeatures(unit(vector), np.zeros(1), 1.0, None) for vector in vectors]


def follow(times, detections_at, wearers_at=None):
    tracker, trails, random = Tracker(), Trails(), np.random.default_rng(0)
    for frame, time in enumerate(times, 1):
        looker = wearers_at and Clothes(wearers_at(time), random)
        trails.add(tracker.update(detections_at(time), time, looker), frame, time)
    return list(trails.by_track().values())


@pytest.mark.parametrize("fps", [30, 10, 5, 2])
def test_tracks_hold_at_any_frame_rate(fps):
    trails = follow(np.arange(0, 6, 1 / fps), lambda t: found(box(70 * t), box(600 - 60 * t, 60)))
    assert [len(trail) for trail in trails] == [6 * fps] * 2


def test_runner_is_tracked_at_five_frames_a_second():
    assert [len(t) for t in follow(np.arange(0, 2, 0.2), lambda t: found(box(280 * t)))] == [10]


def test_tracks_hold_over_uneven_gaps():
    times = np.cumsum(np.random.default_rng(1).choice([0.03, 0.1, 0.6], 40))
    assert len(follow(times, lambda t: found(box(70 * t)))) == 1


def test_person_keeps_id_behind_a_pillar():
    trails = follow(np.arange(0, 6, 0.2), lambda t: NOBODY if 2 < t < 3.7 else found(box(70 * t)))
    assert len(trails) == 1


def test_weak_boxes_carry_a_track_but_start_none():
    times = np.arange(0, 6, 0.2)
    assert len(follow(times, lambda t: found(box(50 * t), score=0.9 if t < 1 else 0.3))[0]) == 30
    assert not follow(times, lambda t: found(box(50 * t), score=0.3))


def test_two_boxes_on_one_person_make_one_track():
    def twice(t):
        return found(box(50 * t), [50 * t + 2, 101, 50 * t + 39, 160])

    assert len(follow(np.arange(0, 4, 0.2), twice)) == 1


@pytest.mark.parametrize(
    "bad",
    [
        [5, 5, 5, 50],
        [np.nan, 0, 10, 10],
        [0, 0, np.inf, 9],
        [-90, -90, -50, -10],
        [700, 0, 740, 100],
    ],
)
def test_impossible_box_makes_no_track(bad):
    tracker = Tracker()
    assert not any(
        tracker.update(found(bad), t, size_hw=(480, 640)).seen for t in np.arange(0, 2, 0.1)
    )


def test_people_who_meet_and_turn_back_are_never_swapped():
    def places(t):
        return 297 - 60 * abs(t - 3), 303 + 60 * abs(t - 3)

    trails = follow(
        np.arange(0, 6, 0.2),
        lambda t: found(*map(box, places(t))),
        lambda t: dict(zip(places(t), (0, 1), strict=True)),
    )
    assert 2 <= len(trails) <= 4  # they may be cut where they meet, for the linker to join
    assert sum(map(len, trails)) >= 56  # of 60 boxes
    assert all((trail[0, BOX][0] < 300) == (trail[-1, BOX][0] < 300) for trail in trails)


def test_track_is_split_when_its_person_changes():
    first, second = follow(
        np.arange(0, 8, 0.2), lambda t: found(box(30 * t)), lambda t: {30 * t: int(t > 3.9)}
    )
    assert first[-1, TIME] < second[0, TIME]
    assert second[0, TIME] == pytest.approx(4, abs=2)  # looks at a settled track are this far apart


@pytest.mark.parametrize(("apart", "tracks"), [(1, 4), (200, 2)])
def test_twins_who_come_too_close_to_tell_are_cut(apart, tracks):
    def places(t):
        return 300 - 15 * max(3 - t, 0), 300 + apart + 15 * max(3 - t, 0)

    times, boxes = np.arange(0, 4.4, 0.2), lambda t: found(*map(box, places(t)))
    assert len(follow(times, boxes, lambda t: dict.fromkeys(places(t), 0))) == tracks


@pytest.mark.parametrize("apart", [1, 30])
def test_people_who_stand_side_by_side_in_a_resting_scene_are_not_cut(apart):
    boxes = Detections(np.array([box(300), box(300 + apart, 160)], float), np.full(2, 0.9))
    trails = follow(range(30), lambda t: boxes, lambda t: {300: 0, 300 + apart: 0})
    assert [len(trail) for trail in trails] == [30, 30]


def test_trackers_count_independently():
    def first_id():
        tracker = Tracker()
        return [tracker.update(found(box(0)), t) for t in (0, 0.1, 0.2)][-1].seen[0].track

    assert first_id() == first_id() == 1


def test_memory_is_flat_over_many_short_tracks():
    tracker, sizes = Tracker(), []
    for step in range(4000):
        tracker.update(found(box(step // 8 % 9 * 300)), step / 5)
        sizes += (
            [len(pickle.dumps((tracker._tracks, tracker._motions)))] if step % 720 == 719 else []
        )
    assert max(sizes) < 1.1 * sizes[0]


frames = st.lists(
    st.tuples(
        st.floats(0.01, 3),
        st.lists(st.tuples(st.integers(0, 300), st.integers(1, 200)), max_size=5),
    ),
    max_size=30,
)


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(frames, st.booleans())
def test_no_track_is_in_two_places_or_comes_back_after_its_end(frames, published):
    tracker, time, seen, ended = PublishedSort(10) if published else Tracker(), 0.0, set(), set()
    for gap, boxes in frames:
        time += gap
        step = tracker.update(found(*(box(*each) for each in boxes)), time)
        for observation in step.seen:
            assert np.isfinite(observation.box_xyxy).all()
            assert (observation.track, observation.time) not in seen
            assert observation.track not in ended
            seen.add((observation.track, observation.time))
        ended.update(step.ended)
