import json
import pickle
from dataclasses import asdict
from datetime import datetime

import numpy as np
import pytest

from streamreid import Config, InputError, Lookup, run
from streamreid.appearance.crops import cut
from streamreid.core.observations import CropFeatures, Observation, TrackerStep
from streamreid.demo.figures import Outfit
from streamreid.demo.play import demo, true_people
from streamreid.demo.scene import Scene, Walk, demo_scene
from streamreid.tracking.mot_files import read_rows
from streamreid.tracking.tracklets import TrackletBuilder
from streamreid.video.recording import Recording
from tests.clips import fidgeting, write_clip
from tests.worker.live import stored
from trainer.evaluation.tracks import score_run


@pytest.fixture(scope="module")
def finished(yolo, scene_dir, tmp_path_factory):
    """The config and the output folder of one run over the demo scene."""
    folder = tmp_path_factory.mktemp("run")
    cameras = {name: scene_dir / f"{name}.mp4" for name in demo_scene().cameras}
    config = Config(cameras=cameras, detector=yolo, data_dir=folder / "data")
    run(config, folder)
    return config, folder


def test_demo_gets_every_journey_right(yolo, tmp_path):
    journeys = demo(tmp_path, Config(detector=yolo))
    assert [journey.right for journey in journeys] == [True] * 5
    assert (tmp_path / "report.html").read_text().count("<article") == 5
    frames = json.loads((tmp_path / "summary.json").read_text())["cameras"]["yard"]["frames"]
    assert len(list(Recording("yard", tmp_path / "yard.annotated.mp4").frames())) == frames
    assert not (tmp_path / "default-data").exists()


def test_final_and_live_files_match_the_truth(finished, scene_dir):
    final, live = (score_run(finished[1] / part, scene_dir) for part in (".", "live"))
    assert final["ids"] == 5
    assert final["IDF1"] > 90
    assert live["IDF1"] > 85


def test_running_the_same_files_again_doubles_nothing(finished, tmp_path):
    config, folder = finished
    with Lookup(config) as lookup:
        before = lookup.people()
        run(config, tmp_path)
        assert lookup.people() == before
    assert (tmp_path / "yard.txt").read_text() == (folder / "yard.txt").read_text()


def test_running_a_file_with_other_settings_replaces_its_results(yolo, scene_dir):
    counts = []
    for rate_hz in (5, 3):
        run(Config(cameras={"yard": scene_dir / "yard.mp4"}, detector=yolo, rate_hz=rate_hz))
        counts.append([len(person.sightings) for person in Lookup().people()])
    assert counts == [[1] * 5] * 2


@pytest.mark.parametrize("processes", [1, 2])
def test_a_run_is_repeatable(finished, tmp_path, processes):
    config, folder = finished
    changes = {"data_dir": tmp_path, "processes": processes}
    summary = run(config.model_copy(update=changes), tmp_path, spread=True)
    assert (
        asdict(summary)["cameras"] == json.loads((folder / "summary.json").read_text())["cameras"]
    )
    for name in ("yard.txt", "live/corridor.txt"):
        assert (tmp_path / name).read_text() == (folder / name).read_text()


def test_search_by_picture_person_and_attributes(finished, scene_dir):
    config, folder = finished
    ids = {
        walker: person for person, walker in true_people(demo_scene(), scene_dir, folder).items()
    }
    picture, boxes = list(demo_scene().frames("entrance"))[20]
    with Lookup(config) as lookup:
        best, second, *_ = lookup.search([cut(picture, boxes[1])])
        assert best.person.id == ids[1]
        assert best.probability > 0.5 > second.probability
        assert [s.camera for s in best.person.sightings] == ["entrance", "corridor", "yard"]
        assert lookup.thumbnail(best.person.sightings[0]).startswith(b"\xff\xd8")
        assert lookup.search([picture[:150, 380:440]])[0].probability < 0.5
        assert lookup.search(person=ids[4])[0].person.id == ids[4]
        assert lookup.search(attributes=["Red top"])[0].person.id == ids[1]
        assert ids[3] not in [
            match.person.id for match in lookup.search(person=ids[1], cameras=["corridor"])
        ]
        assert not lookup.search(person=ids[1], since=best.person.last_seen + 3600)
        with pytest.raises(InputError, match="backpack"):
            lookup.search(attributes=["bakpack"])
    with Lookup(config.model_copy(update={"descriptor": "embedding"})) as lookup:
        assert lookup.search([cut(picture, boxes[1])])[0] == best  # the gallery keeps its own


def test_starts_place_recordings_in_time(yolo, scene_dir):
    cameras = {
        "a": {"source": str(scene_dir / "entrance.mp4"), "start": "2027-01-02T14:00:00+01:00"},
        "b": {"source": str(scene_dir / "yard.mp4"), "start": "5m"},
    }
    run(Config(cameras=cameras, detector=yolo), duration_s=3)
    zero = datetime.fromisoformat("2027-01-02T13:00:00Z").timestamp()
    starts = {s.camera: s.start - zero for person in Lookup().people() for s in person.sightings}
    assert 0 <= starts["a"] < 3
    assert 300 <= starts["b"] < 303


def test_ignored_zone_hides_who_stands_in_it(yolo, scene_dir, tmp_path):
    camera = {
        "source": str(scene_dir / "yard.mp4"),
        "ignore": [[(0, 0), (0.5, 0), (0.5, 1), (0, 1)]],
    }
    run(Config(cameras={"yard": camera}, detector=yolo), tmp_path)
    rows = read_rows(tmp_path / "yard.txt")
    assert 235 < (rows[:, 2] + rows[:, 4] / 2).min() < 280


def test_empty_scene_gives_empty_results(yolo, tmp_path):
    clip = write_clip(tmp_path / "dark.mp4", np.zeros((20, 96, 128, 3), np.uint8))
    assert run(Config(cameras={"a&b": clip}, detector=yolo), tmp_path, report=True).people == 0
    assert (tmp_path / "a&b.txt").read_text() == ""
    assert "Nobody was seen in a&amp;b" in (tmp_path / "report.html").read_text()


def test_people_in_the_same_uniform_stay_apart(yolo, tmp_path):
    uniform = Outfit("guard", (30, 45, 110), (30, 30, 35))
    walks = tuple(
        Walk(n + 1, "yard", 0.2 + 1.3 * n, 6, leftward=n == 2, depth=(0.1, 0.9, 0.5, 0.2)[n])
        for n in range(4)
    )
    videos = Scene(walks, (uniform,) * 4).write(tmp_path / "scene")
    run(Config(cameras=videos, detector=yolo), tmp_path)
    figures = score_run(tmp_path, tmp_path / "scene")
    assert figures["ids"] == 4
    assert figures["IDF1"] > 90


def test_person_who_stands_still_stays_tracked(yolo, tmp_path):
    picture, _ = list(demo_scene().frames("entrance"))[30]
    run(
        Config(
            cameras={
                "hall": write_clip(
                    tmp_path / "still.mp4", fidgeting(picture, 5) + [picture] * 145, fps=5
                )
            },
            detector=yolo,
        ),
        tmp_path,
    )
    rows = read_rows(tmp_path / "hall.txt")
    assert (len(rows), set(rows[:, 1])) == (150, {1})


def test_poster_is_flagged_and_someone_who_only_stirs_is_not(yolo, tmp_path):
    picture, _ = list(demo_scene().frames("entrance"))[30]
    cameras = {
        "wall": write_clip(tmp_path / "wall.mp4", [picture] * 25, fps=5),
        "desk": write_clip(tmp_path / "desk.mp4", fidgeting(picture, 25), fps=5),
    }
    config = Config(cameras=cameras, detector=yolo)
    run(config)
    flags = sorted((t.camera, t.inanimate) for t in stored(config).tracklets.values())
    assert flags == [("desk", False), ("wall", True)]


def test_an_hour_in_view_takes_bounded_memory():
    builder, sizes = TrackletBuilder("cam", "run", "space", "avg"), []
    for second in range(3600):
        look = CropFeatures(np.ones(8), np.zeros(2), 1.0, np.zeros((16, 8, 3), np.uint8))
        builder.add(
            TrackerStep(
                [Observation(1, second, np.array([second % 50, 0, 90, 100.0]), 0.9, look)], [], []
            )
        )
        sizes += [len(pickle.dumps(builder))] if second % 600 == 599 else []
    (update,) = builder.flush((200, 300))
    assert (update.tracklet.start, update.tracklet.end) == (0, 3599)
    assert max(sizes) < 1.1 * min(sizes)


def test_terrace_people_keep_one_id_across_cameras(yolo, footage, tmp_path):
    cameras = {name: footage / "terrace" / f"{name}.mp4" for name in ("c0", "c1")}
    summary = run(Config(cameras=cameras, detector=yolo), tmp_path)
    assert summary.cameras["c0"].frames == 3000
    assert score_run(tmp_path, footage / "terrace")["IDF1"] >= 80
    assert score_run(tmp_path / "live", footage / "terrace")["IDF1"] >= 75
