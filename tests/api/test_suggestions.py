"""Sightings' probabilities, and doubtful links, in Python, on the command line and over HTTP."""

import csv
import io
import json

import pytest

from streamreid import Config, InputError, NotFoundError
from streamreid.gallery import erasure
from streamreid.gallery.records import Suggestion
from streamreid.output.report import write_report
from tests.servers import cli
from tests.web.site import served


def commit(world):
    """Store what a test has written by hand, as the linker would."""
    world.linker.release()
    assert world.store.lease("test", 60)
    world.gallery.commit("test", [])
    world.store.release("test")


def store(world, tracklet, **fields):
    world.gallery.amend(tracklet.key, **fields)
    commit(world)


def suggest(world, tracklet, other, probability):
    store(world, tracklet, suggestion=Suggestion(other.key, probability))


def pairs(operator, **options):
    found = operator.suggestions(**options)
    return [(s.people[0].id, s.people[1].id, s.probability) for s in found]


@pytest.fixture
def three(world):
    """Person 2 may be person 1; person 3 may be person 2."""
    seen = [world.see(who, camera, 30 * who) for who, camera in enumerate(("a", "=b", "<i>"))]
    suggest(world, seen[1], seen[0], 0.4)
    suggest(world, seen[2], seen[1], 0.6)
    return seen


@pytest.fixture
def weighed(world):
    """One person: a visit of two tracklets, and one that was never weighed."""
    seen = [world.see(1, "a", 0, weight=9.0), world.see(1, "a", 6, weight=3.0)]
    seen.append(world.see(1, "b", 30))
    for tracklet, probability in zip(seen, (0.9, 0.5, None), strict=True):
        store(world, tracklet, probability=probability)
    return seen


def test_sighting_has_the_weighted_probability_of_its_tracklets_until_confirmed(world, weighed):
    with world.operator() as operator:
        assert [s.probability for s in operator.person(1).sightings] == [pytest.approx(0.8), None]
        other = operator.split(1, [weighed[2].key])
        assert [s.probability for s in operator.person(other).sightings] == [1]
        operator.confirm(1)
        assert [s.probability for s in operator.person(1).sightings] == [1]


def test_exports_keep_the_matchs_probability_and_the_sightings_apart(world, weighed, tmp_path):
    world.linker.release()
    search = ("search", "--person", "1", "--data-dir", str(world.folder))
    match = json.loads(cli(*search, "--json").stdout)
    assert match["probability"] == 1
    assert [sighting["probability"] for sighting in match["sightings"]] == [0.8, None]
    rows = csv.DictReader(io.StringIO(cli(*search, "--csv").stdout))
    assert [(r["probability"], r["sighting_probability"]) for r in rows] == [
        ("1.0", "0.8"),
        ("1.0", ""),
    ]
    assert "0.80" in cli(*search).stdout
    write_report(tmp_path / "report.html", world.gallery, [1], ["a", "b"])
    assert (tmp_path / "report.html").read_text().count("% sure") == 1


def test_events_give_each_sightings_probability(world):
    world.watch("lost", "child")
    world.see("child", "a", 0)
    with world.operator() as operator:
        operator.confirm(1)
        operator.review(world.events()[0]["id"], "acknowledged")
    assert [step["probability"] for step in world.events()[-1]["path"]] == [1]


def test_each_pair_is_suggested_once_by_its_latest_word_and_the_likeliest_first(world, three):
    world.now += 1
    later = world.see(0, "a", 200)
    assert world.person(later) == 1
    suggest(world, later, three[1], 0.3)
    with world.operator() as operator:
        assert pairs(operator) == [(2, 3, 0.6), (1, 2, 0.3)]
        assert pairs(operator, limit=1) == [(2, 3, 0.6)]
        (own,) = operator.suggestions(person=1)
        assert [s.tracklets for s in own.sightings] == [(later.key,), (three[1].key,)]
        with pytest.raises(NotFoundError):
            operator.suggestions(person=9)


@pytest.mark.parametrize("since", ["merged", "expired", "seen together"])
def test_stale_suggestion_is_dropped(world, three, since):
    if since == "expired":
        erasure.remove_tracklets(world.gallery, [world.gallery.tracklets[three[0].key]])
        commit(world)
    if since == "seen together":
        beside = world.tracklet(0, "=b", three[1].start, person=1, stored_at=world.now)
        world.gallery.write("tracklet", beside.key, beside)
        commit(world)
    with world.operator() as operator:
        if since == "merged":
            operator.merge([1, 2])
        assert [pair[1:] for pair in pairs(operator)] == [(3, 0.6)]


def test_rejected_pair_is_never_suggested_or_joined_again(world, three):
    with world.operator() as operator:
        operator.reject_suggestion(2, 1)
        operator.reject_suggestion(1, 2)
        assert pairs(operator) == [(2, 3, 0.6)]
        assert ("reject", "people 2, 1") in [(e.action, e.detail) for e in operator.audit()]
        with pytest.raises(InputError, match="not suggested"):
            operator.confirm_suggestion(1, 2)
    # From now on, person 2 looks exactly like person 1.
    world.see(0, "=b", 30, track=three[1].track, sequence=2)
    world.finish()
    assert [world.person(tracklet) for tracklet in three[:2]] == [1, 2]
    assert len(world.gallery.tracklets[three[0].key].cannot_link) == 1


def test_confirming_merges_and_a_colleagues_late_verdict_is_refused(world, three):
    with world.operator() as operator:
        assert operator.confirm_suggestion(2, 1) == 1
        assert [s.probability for s in operator.person(2).sightings] == [1, 1]
        with pytest.raises(InputError, match="one person by now"):
            operator.reject_suggestion(1, 2)
        with pytest.raises(InputError, match="no longer"):
            operator.confirm_suggestion(2, 3)  # 2 is now more than was shown
        assert [entry.action for entry in operator.audit()] == ["merge"]


def test_command_line_lists_shows_and_decides(world, three, tmp_path):
    world.linker.release()
    command = ("suggestions", "--data-dir", str(world.folder))
    shown = cli(*command, "--page", str(tmp_path / "pairs.html")).stdout.splitlines()
    assert [line.split()[:2] for line in shown[1:]] == [["0.60", "2"], ["0.40", "1"]]
    page = (tmp_path / "pairs.html").read_text()
    assert page.count("<img") == 4
    assert "<i>" not in page
    cli(*command, "--reject", "2", "3")
    (line,) = map(json.loads, cli(*command, "--json").stdout.splitlines())
    assert (line["person"], line["other"], line["probability"]) == (1, 2, 0.4)
    assert "now person 1" in cli(*command, "--confirm", "1", "2").stderr
    assert "no suggestions" in cli(*command).stderr


def test_http_lists_and_decides(world, three):
    world.linker.release()
    with served(Config(data_dir=world.folder)) as client:
        (line,) = client.get("/api/suggestions", params={"person": 1}).json()
        assert [person["person"] for person in line["people"]] == [1, 2]
        assert [sighting["camera"] for sighting in line["sightings"]] == ["a", "=b"]
        text = client.get("/api/suggestions?format=csv").content.decode("utf-8-sig")
        rows = [(r["camera"], r["other_camera"]) for r in csv.DictReader(io.StringIO(text))]
        assert rows == [("'=b", "<i>"), ("a", "'=b")]
        answers = [
            client.post(f"/api/suggestions/{verdict}", json={"person": 2, "other": other})
            for verdict, other in (("reject", 3), ("confirm", 3), ("reject", 9), ("confirm", 1))
        ]
        assert [answer.status_code for answer in answers] == [204, 400, 404, 200]
        assert client.get("/api/suggestions").json() == []
