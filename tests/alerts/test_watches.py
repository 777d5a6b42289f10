from datetime import UTC, datetime

import numpy as np
import pytest

from streamreid.core.vocabulary import PETA_ATTRIBUTES
from streamreid.gallery.entries import Finish, Review
from streamreid.gallery.records import pack
from streamreid.gallery.watch_records import Hours
from streamreid.status import CameraStatus, post_statuses


def told(world, *fields):
    return [tuple(event[field] for field in fields) for event in world.events()]


def test_alert_fires_while_in_view_with_a_snapshot_and_the_path(world):
    world.see("child", "door", 0)
    world.now += 1
    world.watch("lost", "child")
    world.see("stranger", "hall", 20)
    seen = world.see("child", "hall", 30, 1, closed=False)
    (event,) = world.events()
    assert (event["event"], event["watch"], event["camera"]) == ("raised", "lost", "hall")
    assert event["person"] == world.person(seen)
    assert [step["camera"] for step in event["path"]] == ["door", "hall"]
    assert event["snapshot_jpeg"] == "anBlZw=="


def test_one_alert_for_each_visit_to_a_camera(world):
    world.watch("lost", "child")
    for sequence in range(1, 200):  # stands still for an hour
        world.see("child", "hall", 0, 18 * sequence, track=900, sequence=sequence, closed=False)
    world.see("child", "hall", 3585)  # passes a pole
    world.restart()
    world.see("child", "hall", 3593)
    world.see("child", "yard", 3594)
    world.see("child", "hall", 4000)
    assert told(world, "event", "camera") == [("raised", c) for c in ("hall", "yard", "hall")]


def test_alert_is_retracted_and_revived_under_one_id(world):
    world.watch("lost", "child")
    for sequence, who in enumerate(("child", "stranger", "child"), 1):
        world.see(who, "hall", 0, sequence, track=900, sequence=sequence)
    assert told(world, "event", "state") == [
        ("raised", "open"),
        ("retracted", "retracted"),
        ("revised", "open"),
    ]
    assert len(set(told(world, "id"))) == 1
    assert len(set(told(world, "event_id"))) == 3


def test_alert_does_not_wait_for_an_id(world):
    world.watch("lost", "child")
    seen = world.see("child", "hall", 0, 0.2, weight=0.5, closed=False)
    assert world.person(seen) is None
    world.see("child", "hall", 0, 3, track=seen.track, sequence=2)
    assert told(world, "event", "person") == [("raised", None), ("revised", 1)]
    assert [step["camera"] for step in world.events()[0]["path"]] == ["hall"]


def test_fragments_without_an_id_share_their_visits_alert(world):
    world.watch("lost", "child")
    fragments = [world.see("child", "hall", start, 0.2, weight=0.3) for start in (0, 4)]
    assert [world.person(fragment) for fragment in fragments] == [None, None]
    whole = world.see("child", "hall", 8)
    world.see("child", "hall", 16, 0.2, weight=0.3, closed=False)
    assert told(world, "event", "person") == [("raised", None), ("revised", world.person(whole))]
    assert len(world.gallery.alerts) == 1
    with world.operator() as operator:
        operator.forget(world.person(whole))
        assert operator.alerts(everything=True) == []


def test_alert_shows_the_tracklet_that_tipped_it(world):
    world.watch("red", threshold=0.5, attributes=("upperBodyRed",))
    world.see("child", "hall", 0, weight=9.0)
    red = pack(np.array([20 * (name == "upperBodyRed") - 4 for name in PETA_ATTRIBUTES]))
    later = world.see("child", "hall", 6, weight=4.0, attributes_f16=red)
    assert len(world.gallery.members) == 1
    assert [(a.tracklet, a.time) for a in world.gallery.alerts.values()] == [(later.key, later.end)]


def test_poster_sets_off_no_watch_until_it_moves(world):
    world.watch("lost", "child")
    world.watch("red", threshold=0.5, attributes=("upperBodyRed",))
    still = {"track": 900, "closed": False, "wears": ["upperBodyRed"]}
    world.see("child", "hall", 0, 60, weight=0.7, inanimate=True, **still)
    assert not world.events()
    world.see("child", "hall", 0, 61, sequence=2, **still)
    assert told(world, "event", "watch") == [("raised", "lost"), ("raised", "red")]


def test_merge_revises_the_person(world):
    world.see("other", "door", 0)
    world.watch("lost", "child")
    seen = world.see("child", "hall", 30)
    with world.operator() as operator:
        operator.merge([1, 2])
    world.see("child", "hall", 30, 9, track=seen.track, sequence=2)
    assert told(world, "event", "person") == [("raised", 2), ("revised", 1)]


def test_alert_marked_wrong_does_not_come_back(world):
    world.watch("lost", "child")
    seen = world.see("child", "hall", 0)
    world.command(Review(world.events()[0]["id"], "wrong"))
    world.see("child", "hall", 0, 9, track=seen.track, sequence=2)
    assert told(world, "event") == [("raised",), ("wrong",)]
    with world.operator() as operator:
        assert operator.alerts() == []
        assert [alert.state for alert in operator.alerts(everything=True)] == ["wrong"]


def test_watch_keeps_to_its_cameras_hours_and_expiry(world):
    midnight = datetime(2027, 1, 2, tzinfo=UTC).timestamp()
    world.watch("yard only", "child", cameras=("yard",))
    world.watch("at night", "child", hours=Hours(22 * 60, 6 * 60, "Asia/Tokyo"))
    world.watch("briefly", "child", expires_at=world.now + 10)
    world.see("child", "hall", midnight + 10 * 3600)
    world.now += 100
    world.see("child", "yard", midnight + 11 * 3600)
    world.see("child", "hall", midnight + 16 * 3600)
    assert told(world, "watch") == [("briefly",), ("yard only",), ("at night",)]
    assert "briefly" not in world.gallery.watches


def test_watch_by_attributes_wants_them_all(world):
    world.watch("both", threshold=0.5, attributes=("upperBodyRed", "carryingBackpack"))
    world.see(1, "hall", 0, wears=["upperBodyRed"])
    wanted = world.see(2, "hall", 20, wears=["upperBodyRed", "carryingBackpack"])
    assert told(world, "person") == [(world.person(wanted),)]


def test_watch_on_a_person_searches_the_past_and_alerts_on_the_future(world):
    world.see("child", "door", 0), world.see("other", "door", 20)
    with world.operator() as operator:
        past = operator.add_watch("lost", person=1)
    assert [(match.person.id, round(match.probability)) for match in past] == [(1, 1), (2, 0)]
    world.now += 100
    world.see("other", "hall", 50), world.see("child", "hall", 70)
    assert told(world, "person", "camera") == [(1, "hall")]


@pytest.mark.parametrize(
    ("status", "kind"),
    [
        (CameraStatus("dock", 9, 9, 0, 0, 0, problem="the stream ended"), "offline"),
        (CameraStatus("dock", 9, 9, 0, 5, 0, problem="frozen", frozen=True), "frozen"),
        (None, "offline"),  # its worker has died
    ],
)
def test_faulty_camera_raises_one_alert_until_it_is_well(world, status, kind):
    def show(status, seconds):
        for _ in range(seconds):
            post_statuses(world.store, {"dock": status})
            world.now += 1
            world.linker.step(world.now)

    well = CameraStatus("dock", 9, 9, 0, 5, 0)
    show(well, 2), show(status, 5), show(well, 2)
    assert not world.events()
    show(status, 40), show(well, 2)
    world.send(Finish(("dock",)))
    show(None, 40)
    assert told(world, "event", "kind") == [("raised", kind), ("resolved", kind)]


def test_acknowledged_camera_of_a_dead_worker_leaves_the_list(world):
    post_statuses(world.store, {"dock": CameraStatus("dock", 9, 9, 0, 5, 0)})
    for _ in range(20):
        world.now += 1
        world.linker.step(world.now)
        post_statuses(world.store, {"dock": None})
    world.command(Review(world.events()[0]["id"], "acknowledged"))
    world.linker.step(world.now + 1)
    assert not world.gallery.cameras


def test_someone_who_stands_still_for_an_hour_raises_one_alert(world):
    world.watch("lost", "child")
    for number, seconds in enumerate(range(1, 3600, 20), 1):
        world.see("child", "a", 0, seconds, track=1, sequence=number, closed=False)
    assert len(world.events()) == len(world.gallery.tracklets) == 1
