import itertools

import numpy as np
import pytest
from msgspec.structs import replace

from streamreid.core.arrays import unit
from streamreid.core.errors import StoreError
from streamreid.gallery.entries import Begin, Update
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.records import Head, encode, pack
from streamreid.gallery.site import Transit
from streamreid.linking.linker import Linker
from tests.linking.world import SPACE, World, direction


def partition(world, tracklets):
    people = [world.person(t) for t in tracklets]
    return [people.index(person) for person in people]


@pytest.mark.parametrize("count", [1, 2, 3, 30])
def test_each_person_gets_one_id_however_few_there_are(world, count):
    visits = list(itertools.product("abcab", range(count)))
    seen = [world.see(who, camera, 20 * n) for n, (camera, who) in enumerate(visits)]
    world.finish()
    assert partition(world, seen) == [who for _, who in visits]


def test_strong_colour_cast_is_centred_away(tmp_path):
    world = World(tmp_path, cast=1.0)
    seen = [
        world.see(who, camera, 20 * (who // 2) + 9 * (camera == "b"))
        for who in range(24)
        for camera in "ab"
    ]
    world.finish()
    assert partition(world, seen) == [n // 2 * 2 for n in range(48)]


def test_twins_seen_together_are_two_people(world):
    assert world.person(world.see("twin", "a", 0)) != world.person(world.see("twin", "a", 2))


def test_people_a_window_apart_are_not_linked(world):
    assert world.person(world.see(1, "a", 0)) != world.person(world.see(1, "b", 13 * 3600))


def test_late_evidence_merges_and_the_old_id_resolves(world):
    first = world.see(1, "a", 0)
    poor_view = world.see("back", "b", 20, closed=False)
    old_id = world.person(poor_view)
    assert old_id != world.person(first)
    world.see(1, "b", 20, 9, track=poor_view.track, sequence=2)
    assert world.person(poor_view) == world.person(first) == world.gallery.resolve(old_id)


def test_late_evidence_splits_and_the_earlier_part_keeps_the_id(world):
    first = world.see(1, "a", 0)
    second = world.see(1, "b", 20, closed=False)
    shared_id = world.person(first)
    assert world.person(second) == shared_id
    world.see(2, "b", 20, 9, track=second.track, sequence=2)
    assert world.person(first) == shared_id != world.person(second)


def test_repeated_and_stale_updates_change_nothing(world):
    latest = world.see(1, "a", 0, 9, sequence=2)
    before = dict(world.gallery.tracklets)
    world.now += 1
    world.send(Update(latest), Update(replace(latest, sequence=1, end=3.0)))
    assert world.gallery.tracklets == before


def test_glimpse_founds_nobody(world):
    assert world.person(world.see(1, "a", 0, 0.4, weight=0.1)) is None


def test_records_alone_rebuild_the_linker(world):
    first = world.see(1, "a", 0)
    world.see(2, "a", 0)
    world.restart()
    assert world.person(world.see(1, "b", 30)) == world.person(first)
    assert world.person(world.see(3, "b", 60)) == 3


def test_standby_follows_and_then_takes_over(world):
    standby = Linker(Gallery(world.store), world.settings)
    first = world.see(1, "a", 0)
    world.store.append([encode(Update(second := world.tracklet(1, "b", 30)))])
    assert standby.step(0) == 0
    assert list(standby.gallery.tracklets) == [first.key]
    world.linker.release()
    assert standby.step(0) == 1
    assert standby.gallery.tracklets[second.key].person == world.person(first)


def test_two_models_vectors_are_never_compared(world):
    world.send(Begin(replace(SPACE, id="other")))
    assert world.person(world.see(1, "a", 0)) != world.person(world.see(1, "b", 30, space="other"))


def test_expiry_counts_from_storing_and_takes_the_thumbnail(world):
    old = world.see(1, "a", 5e9)
    world.now += 29 * 86400
    recent = world.see(2, "a", 0)
    world.now += 2 * 86400
    world.linker.step(world.now)
    assert [key for key in world.store.changes(None).records if "tracklet" in key] == [
        f"tracklet:{recent.key}"
    ]
    assert world.store.blobs([old.key, recent.key]) == [None, b"jpeg"]


def test_size_limit_drops_the_oldest_and_says_so(tmp_path, caplog):
    world = World(tmp_path, max_tracklets=3)
    seen = []
    for who in range(5):
        world.now += 100
        seen.append(world.see(who, "a", 20 * who))
    assert set(world.gallery.tracklets) == {t.key for t in seen[2:]}
    assert "full" in caplog.text


def test_newer_format_is_refused(world):
    world.store.commit(world.linker._owner, [], {"head": encode(Head(99))}, {}, {})
    with pytest.raises(StoreError, match="newer"):
        Gallery(world.store).refresh()


def test_stated_transit_forbids_an_impossible_walk(tmp_path):
    world = World(tmp_path, transits=(Transit("a", "b", 60, 120),))
    first = world.see(1, "a", 0)
    assert world.person(world.see(1, "b", 10)) != world.person(first)
    second = world.see(2, "a", 200)
    assert world.person(world.see(2, "b", 280)) == world.person(second)


def test_learned_transit_picks_between_twins(world):
    for who in range(14):
        world.see(who, "a", 100 * who)
        world.see(who, "b", 100 * who + 35 + who % 4)
    world.finish()
    (transit,) = world.gallery.sites[SPACE.id].transits
    assert (transit.source, transit.target) == ("a", "b")
    assert 29 < transit.fastest_s < transit.slowest_s < 34
    on_time, too_late = world.see("twin", "a", 2000), world.see("twin", "a", 2003, 30)
    assert (
        world.person(world.see("twin", "b", 2036))
        == world.person(on_time)
        != world.person(too_late)
    )


def test_learned_overlap_keeps_people_in_uniform_apart(world):
    def both_views(who, start, begin, end):
        feet = np.linspace(begin, end, 12)
        opposite = np.c_[1.4 - 0.9 * feet[:, 0], 1.35 - feet[:, 1]]
        return world.see(who, "a", start, 8, feet), world.see(who, "b", start, 8, opposite)

    for who, depth in enumerate(np.linspace(0.45, 0.9, 8)):
        both_views(who, 30 * who, (0.2, depth), (1.3, 1.35 - depth))
    world.finish()
    assert len(world.gallery.sites[SPACE.id].overlaps) == 2
    guards = [t for x in (0.3, 0.75, 1.2) for t in both_views("uniform", 400, (x, 0.55), (x, 0.8))]
    assert partition(world, guards) == [0, 0, 2, 2, 4, 4]


def test_new_recording_does_not_inherit_its_cameras_old_view(world):
    for who in range(12):
        world.see(who, "a", 20 * who, run="monday.1")
    world.finish()
    learned = world.gallery.sites[SPACE.id].centres_f16["a"]
    world.see("other", "a", 900, run="elsewhere.1")
    assert world.gallery.sites[SPACE.id].centres_f16.get("a") != learned
    assert len(world.gallery.members) == 13


def test_site_calibration_waits_for_evidence(world):
    world.see(0, "a", 0)
    world.finish()
    assert world.gallery.sites[SPACE.id].calibration is None
    for who, camera in itertools.product(range(1, 13), "ab"):
        world.see(who, camera, 50 * (who // 4) + 20 * (camera == "b"))
    world.finish()
    assert world.gallery.sites[SPACE.id].calibration.same_mean > SPACE.calibration.same_mean


@pytest.mark.parametrize("seed", range(4))
def test_nobody_is_ever_in_two_places_in_one_camera(world, seed):
    random = np.random.default_rng(seed)
    for _ in range(150):  # three outfits, out of order, and many at once
        world.see(
            random.integers(3),
            "ab"[random.integers(2)],
            random.uniform(0, 600),
            random.uniform(1, 15),
        )
    for members in world.gallery.members.values():
        for a, b in itertools.combinations(members.values(), 2):
            assert a.camera != b.camera or min(a.end, b.end) - max(a.start, b.start) < 0.7
    reader = Gallery(world.store)
    reader.refresh()
    assert reader.tracklets == world.gallery.tracklets


def test_regular_keeps_one_id_and_their_whole_past_keeps_a_twin_apart(world):
    world.see("regular", "a", 0)
    twin = world.tracklet("regular", "a", 1)  # they are together only this once
    alike = pack(unit(twin.descriptor + 0.6 * direction("a scarf")))
    world.send(Update(replace(twin, descriptor_f16=alike)))
    for visit in range(1, 150):
        world.see("regular", "a", 30 * visit)
    world.restart()
    world.see("regular", "b", 4600)
    world.finish()
    first, second = (world.gallery.tracklets[f"a/run/{track}"].person for track in (1, 2))
    assert first != second
    assert set(world.gallery.members) == {first, second}


def test_merge_takes_along_a_regulars_whole_past(world):
    stranger = world.see("someone in a coat", "a", 0)
    visits = [world.see("regular", "b", 100 + 30 * visit) for visit in range(100)]
    world.see("regular", "a", 0, track=stranger.track, sequence=2)
    world.see("regular", "a", 3200)
    assert {world.person(tracklet) for tracklet in visits} == {world.person(stranger)} == {1}


def test_tracklet_from_before_the_window_finds_the_people_of_its_own_time(tmp_path):
    world = World(tmp_path, window_s=3600)
    old = world.see("early", "a", 0)
    for number in range(200):
        world.see(number, "a", 100_000 + 10 * number)
    world.restart()
    world.see("new", "a", 103_000)
    assert world.person(world.see("early", "b", 60)) == world.person(old)


def test_rush_of_updates_gives_each_person_one_id(world):
    for camera, start in (("a", 0), ("b", 20)):
        seen = [world.tracklet(who, camera, start + 7 * who) for who in range(150)]
        for state in ({"closed": False}, {"sequence": 2}):
            world.send(*(Update(replace(tracklet, **state)) for tracklet in seen))
    assert sum(len(own) == 2 for own in world.gallery.members.values()) >= 145
    assert max(map(len, world.gallery.members.values())) == 2


def test_someone_who_could_be_either_twin_is_suggested_and_not_merged(world):
    first = world.see("twin", "a", 0)
    second = world.tracklet("twin", "a", 0, track=99)
    world.send(Update(replace(second, descriptor_f16=first.descriptor_f16)))
    either = world.gallery.tracklets[world.see("twin", "a", 30).key]
    assert partition(world, [first, second, either]) == [0, 1, 2]
    assert either.suggestion.tracklet in (first.key, second.key)
    assert 0.2 < either.suggestion.probability <= 0.5


def blend(world, one, other, share, camera, start):
    """A tracklet that has this share of one person's looks, and the rest of another's."""
    looks = share * direction(one) + (1 - share**2) ** 0.5 * direction(other)
    tracklet = replace(world.tracklet(one, camera, start), descriptor_f16=pack(unit(looks)))
    world.send(Update(tracklet))
    return world.gallery.tracklets[tracklet.key]


def test_probability_falls_with_likeness_until_the_link_is_not_made(tmp_path):
    found = []
    for share in np.arange(1, 0, -0.1):
        world = World(tmp_path / str(share))
        first = world.see(1, "a", 0)
        second = blend(world, 1, 2, share, "b", 20)
        found.append(second.probability if second.person == world.person(first) else 0)
    assert found == sorted(found, reverse=True)
    assert found[0] > 0.95
    assert any(0.6 <= probability < 0.9 for probability in found)
    assert found[-1] == 0


def test_cameras_that_never_shared_anyone_need_more_evidence(tmp_path):
    def is_linked(camera, share):
        world = World(tmp_path / f"{camera}{share}", cast=0)
        tracklets = [
            world.tracklet(who + 100 * (own == "far"), own, 40 * who + 10 * place)
            for who in range(7)
            for place, own in enumerate(("a", "near", "far"))
        ]
        world.send(*map(Update, tracklets))
        world.finish()
        first = world.see("visitor", "a", 1000)
        return blend(world, "visitor", "other", share, camera, 1100).person == world.person(first)

    shares = np.arange(0.4, 1.01, 0.04)
    near, far = (sum(is_linked(camera, share) for share in shares) for camera in ("near", "far"))
    assert near > far > 0


@pytest.mark.parametrize("cameras", ["ab", "ba"])
@pytest.mark.parametrize("delay_s", [0, 8])
def test_learned_transit_forbids_an_impossible_move(world, cameras, delay_s):
    for who in range(14):
        world.see(who, "a", 100 * who)
        world.see(who, "b", 100 * who + 35 + who % 4)
    world.finish()
    first = world.see("twin", cameras[0], 2000)
    assert world.person(world.see("twin", cameras[1], 2000 + delay_s)) != world.person(first)


def test_fragment_attaches_to_someone_or_stays_unnamed(world):
    feet = [(0.5, 0.8), (0.6, 0.8)]
    assert world.person(world.see(1, "a", 0, 1.0, feet)) is None
    whole = world.see(2, "a", 100, 5, feet)
    assert world.person(world.see(2, "a", 110, 1.0, feet)) == world.person(whole) == 1


def test_what_never_moves_is_nobody_unless_someone_stopped_there(world):
    assert world.person(world.see("poster", "a", 0, 60, [(1.2, 0.5)] * 2, inanimate=True)) is None
    walker = world.see("waiter", "a", 100, 5, [(0.2, 0.8), (0.7, 0.8)])
    standing = world.see("waiter", "a", 106, 60, [(0.7, 0.8)] * 2, inanimate=True)
    assert world.person(standing) == world.person(walker) == 1
    passer_by = world.see("poster", "b", 200)
    assert list(world.gallery.members[world.person(passer_by)]) == [passer_by.key]


def test_twins_whose_paths_cross_keep_their_headings(world):
    def walk(start, begin, end):
        return world.tracklet("twin", "a", start, 3, np.linspace((begin, 0.8), (end, 0.8), 8))

    before = [walk(0, 0.1, 0.7), walk(0, 1.3, 0.7)]
    after = [walk(3.3, 0.7, 1.3), walk(3.3, 0.7, 0.1)]
    for pair in (before, after):
        world.send(*(Update(replace(t, descriptor_f16=before[0].descriptor_f16)) for t in pair))
    assert partition(world, before + after) == [0, 1, 0, 1]


def test_id_that_was_withdrawn_from_a_scrap_leads_to_whom_it_later_joins(world):
    feet = [(0.5, 0.8), (0.6, 0.8)]
    scrap = world.see(1, "a", 0, 2, feet, closed=False)
    shown_id = world.person(scrap)
    world.see(1, "a", 0, 1, feet, track=scrap.track, sequence=2)  # the tracker has cut it short
    assert shown_id is not None
    assert world.person(scrap) is None
    whole = world.see(1, "a", 1.4, 5, [(0.6, 0.8), (1.1, 0.8)])
    assert world.person(scrap) == world.person(whole) == world.gallery.resolve(shown_id)
