import numpy as np
import pytest

from streamreid.api.views import sighting_json, to_csv
from streamreid.gallery.settings import LinkSettings
from streamreid.search.query import Query, capped_weights, likelihoods, probabilities
from tests.linking.world import SPACE


def plain_scan(gallery, person, people):
    site = gallery.sites[SPACE.id]
    query, means = Query.of(gallery.tracklets_of(person), site, LinkSettings()), {}
    for other in people:
        own = gallery.tracklets_of(other)
        weights, cosines = np.array([t.weight for t in own]), site.vectors(own) @ query.vector
        ratios = likelihoods(site, cosines, weights, query.trust, LinkSettings())
        means[other] = ratios.sum() / capped_weights(weights, LinkSettings()).sum()
    found = probabilities(np.array(list(means.values())), np.ones(len(people), bool))
    return dict(zip(people, found, strict=True)) | ({person: 1} if person in people else {})


@pytest.mark.parametrize("seed", range(3))
def test_index_gives_what_a_plain_scan_does_as_the_gallery_changes(world, seed):
    random = np.random.default_rng(seed)
    with world.operator() as operator:
        for turn in range(5):
            for _ in range(25):
                camera, start = "abc"[random.integers(3)], random.uniform(0, 3000)
                world.see(random.integers(30), camera, start, weight=random.uniform(0.5, 5))
            world.linker.release()
            operator.forget(max(world.gallery.members))
            world.gallery.refresh()
            members, cameras = world.gallery.members, ["a"] if turn % 2 else []
            people = [
                person
                for person, own in members.items()
                if any(t.end >= 500 and (not cameras or t.camera == "a") for t in own.values())
            ]
            found = operator.search(person=min(members), cameras=cameras, since=500, limit=999)
            expected = plain_scan(world.gallery, min(members), people)
            assert {m.person.id: m.probability for m in found} == pytest.approx(expected, rel=1e-3)
            assert [m.probability for m in found] == sorted(
                (m.probability for m in found), reverse=True
            )


def test_attributes_rank_people_and_latest_lists_the_newest(world):
    for who, wears in enumerate([["upperBodyRed"], ["upperBodyRed", "carryingBackpack"], []]):
        world.see(who, "a", 20 * who, wears=wears)
    with world.operator() as operator:
        assert [m.person.id for m in operator.search(attributes=["Red top", "backpack"])] == [
            2,
            1,
            3,
        ]
        assert [person.id for person in operator.people(latest=2)] == [3, 2]


def test_sighting_links_to_the_recorder(world):
    world.see(1, "dock & yard", 100)
    camera = {"source": "x", "playback": "https://nvr.example/play?c={camera}&t={start}-{end}"}
    with world.operator(cameras={"dock & yard": camera}) as operator:
        url = sighting_json(operator.person(1).sightings[0], operator.config)["playback"]
    assert url == "https://nvr.example/play?c=dock%20%26%20yard&t=100-106"


def test_csv_cells_stay_text():
    rows = [{"name": "=1+1", "cameras": ["@a", 'b"c'], "probability": 0.5}]
    assert to_csv(list(rows[0]), rows).splitlines()[1] == """"'=1+1","'@a; b""c",0.5"""
