"""A second analysis that cuts, joins or misses the first one's tracklets."""

import numpy as np
import pytest

from streamreid.gallery.analyses import Analysis, Copy
from streamreid.gallery.entries import Begin, Reanalysis, Update
from tests.linking.world import SPACE

HOUR_S = 3600


def analysis(run, fps=25.0):
    return {"a": Analysis(run, fps, fps != 25, (Copy("file", 100, 0),))}


def walk(first_s, last_s, y=0.5):
    return np.linspace((first_s / 20, y), (last_s / 20, y), 9)


@pytest.fixture
def see(world):
    world.send(Begin(SPACE, {"a": "file.1"}, {"a": 0.0}, analyses=analysis("file.1")))
    return lambda who, first_s, last_s, y=0.5: world.see(
        who, "a", first_s, last_s - first_s, walk(first_s, last_s, y), run="file.1"
    )


def rerun(world, *walks, number=2, fps=25.0):
    """An hour later. Each walk is who, from when, until when, and at what height."""
    run, stretch = f"file.{number}", 25 / fps
    new = [
        world.tracklet(who, "a", HOUR_S + stretch * a, stretch * (b - a), walk(a, b, y), run=run)
        for who, a, b, y in walks
    ]
    updates = tuple(Update(tracklet, b"new") for tracklet in new)
    world.send(*[Reanalysis(analysis(run, fps), {"a": float(HOUR_S)}, updates)] * 2)
    world.finish()
    return [world.person(t) if t.key in world.gallery.tracklets else "erased" for t in new]


@pytest.mark.parametrize("fps", [25.0, 10.0])
def test_pieces_follow_their_boxes_and_not_their_looks(world, see, fps):
    see("front", 0, 8)
    see("back", 12, 20)
    see("forgotten", 0, 20, y=0.53)  # close beside them
    with world.operator() as operator:
        operator.merge([1, 2])
        operator.forget(3)
    pieces = [("x", 0, 3, 0.5), ("y", 4, 8, 0.5), ("z", 12, 20, 0.5), ("x", 0, 9, 0.53)]
    pieces += [("x", 10, 20, 0.53), ("new", 0, 20, 0.95)]
    for number in (2, 3):
        assert rerun(world, *pieces, number=number, fps=fps) == [1, 1, 1, "erased", "erased", 4]
        assert len(world.gallery.tracklets) == len(world.store.blob_keys()) == 4


def test_held_person_whom_it_misses_stays_once_at_the_new_time(world, see):
    see("held", 2, 8)
    see("missed", 12, 20)
    with world.operator() as operator:
        operator.hold(1)
    rerun(world)
    with world.operator() as operator:
        assert [(p.id, p.held, p.first_seen) for p in operator.people()] == [(1, True, HOUR_S + 2)]


def test_alert_and_its_review_move_to_the_new_tracklet(world, see):
    world.watch("lost", "child")
    see("child", 0, 8)
    with world.operator() as operator:
        operator.review(operator.alerts()[0].id, "acknowledged")
    rerun(world, ("child", 0, 8, 0.5))
    (alert,) = world.gallery.alerts.values()
    assert (alert.state, alert.time, len(world.events())) == ("acknowledged", HOUR_S + 8, 2)
    assert world.store.blobs([alert.tracklet]) == [b"new"]


def test_late_update_of_the_replaced_analysis_is_dropped(world, see):
    rerun(world, ("child", 0, 8, 0.5))
    assert see("child", 0, 8).key not in world.gallery.tracklets
