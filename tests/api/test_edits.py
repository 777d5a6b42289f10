import pytest

from streamreid import InputError, NotFoundError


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
