import pytest

from streamreid import InputError, NotFoundError
from streamreid.gallery.entries import Command, Confirm
from streamreid.gallery.records import encode
from tests.servers import cli


def test_merge_stands_against_looks_and_the_old_id_resolves(world):
    front, back = world.see("front", "a", 0), world.see("back", "b", 20, closed=False)
    with world.operator() as operator:
        assert operator.merge([2, 1]) == 1
        assert all(sighting.confirmed for sighting in operator.person(2).sightings)
    world.see("back", "b", 20, 9, track=back.track, sequence=2)
    world.finish()
    assert world.person(front) == world.person(back) == 1


def test_split_stands_against_looks_until_it_is_merged_again(world):
    first, second = world.see("twin", "a", 0), world.see("twin", "b", 20)
    with world.operator() as operator:
        assert operator.split(1, [second.key]) == 2
    world.see("twin", "a", 40)
    world.finish()
    assert (world.person(first), world.person(second)) == (1, 2)
    with world.operator() as operator:
        operator.merge([1, 2])
    world.finish()
    assert len(world.gallery.members) == 1


def test_refused_command_changes_nothing_and_is_not_audited(world):
    first = world.see(1, "a", 0)
    world.see(2, "a", 2)
    before = dict(world.gallery.tracklets)
    with world.operator() as operator:
        with pytest.raises(InputError, match="at the same time"):
            operator.merge([1, 2])
        with pytest.raises(InputError, match="not all"):
            operator.split(1, [first.key])
        with pytest.raises(NotFoundError, match="no person 9"):
            operator.forget(9)
        with pytest.raises(NotFoundError, match="no watch"):
            operator.remove_watch("nobody")
        assert operator.audit() == []
    assert world.gallery.tracklets == before


def test_searches_watches_and_erasures_are_audited(world):
    world.see(1, "a", 0)
    with world.operator() as operator:
        operator.search(attributes=["red top"], cameras=["a"])
        operator.add_watch("lost", person=1)
        operator.as_user("night shift").forget(1)
        assert [(e.user, e.action, e.detail) for e in operator.audit()] == [
            ("tester", "search", "upperBodyRed, in a"),
            ("tester", "watch", "lost: person 1"),
            ("night shift", "forget", "person 1"),
        ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": " "}, "name"),
        ({"name": "taken"}, "already"),
        ({"hours": "late"}, "hours"),
        ({"hours": "9-17 Nowhere/Land"}, "time zone"),
        ({"threshold": 80}, "probability"),
        ({"expires_at": 5.0}, "passed"),
        ({"attributes": ["red tpo"]}, "nearest are: red top"),
        ({"attributes": []}, "nothing to look for"),
    ],
)
def test_bad_watch_is_refused(world, options, message):
    with world.operator() as operator:
        operator.add_watch("taken", attributes=["hat"], hours="22:00-6")
        with pytest.raises(InputError, match=message):
            operator.add_watch(**{"name": "new", "attributes": ["hat"]} | options)
        assert len(operator.watches()) == 1


def paths(operator):
    return {person.id: (person.cameras, person.held) for person in operator.people()}


def test_forget_is_refused_when_the_person_has_changed(world):
    first = world.see(1, "a", 0)
    world.see(2, "b", 20)
    world.see(3, "c", 40)
    with world.operator() as operator:
        operator.as_user("colleague").merge([2, 1])
        for refused in (operator.forget, operator.confirm, lambda p: operator.hold(p, False)):
            with pytest.raises(InputError, match="2 has changed: they were merged into 1"):
                refused(2)
        with pytest.raises(InputError, match="1 has changed"):
            operator.forget(1, seen=[first.key])
        waiting = Command("ticket", "colleague", "merge", "", world.now, Confirm((1, 3)))
        world.store.append([encode(waiting)])
        with pytest.raises(InputError, match="1 has changed"):
            operator.forget(1)
        assert paths(operator) == {1: (["a", "b", "c"], False)}
        operator.forget(1)
        assert paths(operator) == {}


@pytest.mark.parametrize("both_held", [False, True])
def test_split_leaves_the_id_its_watch_and_its_hold_with_the_rest(world, both_held):
    world.see("suspect", "a", 100)
    stranger = world.see("stranger", "b", 0)  # the earlier of the two
    with world.operator() as operator:
        operator.add_watch("suspect", person=1)
        operator.hold(1)
        operator.hold(2, both_held)
        operator.merge([1, 2])
        assert operator.split(1, [stranger.key]) == 2
        assert paths(operator) == {1: (["a"], True), 2: (["b"], both_held)}
        assert not [alert for alert in operator.alerts() if alert.person == 2]
        assert operator.person(operator.watches()[0].person).cameras == ["a"]


def test_tracklet_that_is_split_off_a_held_person_can_be_forgotten(world):
    first = world.see("twin", "a", 0)
    world.see("twin", "b", 20)
    with world.operator() as operator:
        operator.hold(1)
        operator.forget(operator.split(1, [first.key]))
        assert paths(operator) == {1: (["b"], True)}


@pytest.mark.parametrize("start", [60, 200], ids=["their earliest", "their latest"])
def test_hold_does_not_follow_a_tracklet_that_the_linker_moves(world, start):
    world.see("stranger", "a", 0)
    world.see("suspect", "b", 100)
    moving = world.see("suspect", "c", start, closed=False)
    assert world.person(moving) == 2
    with world.operator() as operator:
        operator.hold(2)
    world.see("stranger", "c", start, 9, track=moving.track, sequence=2)
    with world.operator() as operator:
        assert paths(operator) == {1: (["a", "c"], False), 2: (["b"], True)}
        operator.forget(1)


def test_undo_restores_both_people_and_goes_back_step_by_step(world):
    world.see("suspect", "a", 100)
    stranger = world.see("stranger", "b", 0)
    with world.operator() as operator:
        operator.hold(2)
        before = operator.people()
        operator.merge([1, 2])
        merged = operator.people()
        operator.split(1, [stranger.key])
        assert operator.undo() == "split person 1"
        assert (operator.people(), operator.person(2).id) == (merged, 1)
        assert operator.undo() == "merge people 1, 2"
        assert operator.people() == before
        with pytest.raises(NotFoundError, match="no correction by tester"):
            operator.undo()
        assert [entry.action for entry in operator.audit()][-2:] == ["undo", "undo"]
    assert not any(t.must_link or t.cannot_link for t in world.gallery.tracklets.values())


def test_undo_takes_back_nothing_that_the_user_did_not_mean(world):
    for who in range(1, 6):
        world.see(who, "a", 20 * who)
    with world.operator() as operator:
        operator.merge([1, 2])
        operator.as_user("colleague").merge([1, 3])
        with pytest.raises(InputError, match="undo that first: merge people 1, 3"):
            operator.undo()
        operator.merge([4, 5])
        operator.forget(4)
        with pytest.raises(InputError, match="erasure cannot be undone"):
            operator.undo()
    assert (
        "Took back: merge people 1, 3."
        in cli("gallery", "undo", 3, "--data-dir", world.folder).stderr
    )
    with world.operator() as operator:
        assert sorted(paths(operator)) == [1, 3]
