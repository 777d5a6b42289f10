"""Running a recording again: with other settings, cut short, remuxed or grown."""

import shutil
import threading

import av
import numpy as np
import pytest

from streamreid import Config, Operator, run
from streamreid.tracking.mot_files import read_rows
from streamreid.video.fingerprint import running_checksums
from tests.clips import moving_square, write_clip
from tests.worker.live import stored

START = "2027-01-02T14:00:00Z"
LATER = "2027-01-02T15:00:00Z"


def site(yolo, scene_dir, data_dir, start=START, **settings):
    cameras = {
        n: {"source": str(scene_dir / f"{n}.mp4"), "start": start} for n in ("entrance", "yard")
    }
    return Config(cameras=cameras, detector=yolo, data_dir=data_dir, **settings)


@pytest.fixture(scope="module")
def first_run(yolo, scene_dir, tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    run(site(yolo, scene_dir, folder))
    return folder


@pytest.fixture
def again(yolo, scene_dir, first_run, tmp_path):
    """Makes configs for a copy of the first run's gallery."""
    shutil.copytree(first_run, tmp_path / "data")
    return lambda **settings: site(yolo, scene_dir, tmp_path / "data", **settings)


def visits(config, shift_s=0):
    with Operator(config) as operator:
        people = operator.people()
    sightings = [(p.id, p.held, s) for p in people for s in p.sightings]
    return {(n, held, s.camera, s.confirmed): s.start - shift_s for n, held, s in sightings}


def test_ids_corrections_holds_and_erasures_carry_over(again):
    with Operator(again()) as operator:
        twice = [person for person in operator.people() if len(person.sightings) == 2]
        parted, held, forgotten = twice[:3]
        other = operator.split(parted.id, parted.sightings[0].tracklets)
        operator.confirm(held.id)
        operator.hold(held.id)
        operator.forget(forgotten.id)
    before = visits(again())
    old_runs = {tracklet.run for tracklet in stored(again()).tracklets.values()}
    assert len(before) == 7

    run(config := again(start=LATER, rate_hz=3))
    assert visits(config, 3600) == pytest.approx(before, abs=1)
    assert not old_runs & {tracklet.run for tracklet in stored(config).tracklets.values()}
    with Operator(config) as operator:
        assert all(operator.thumbnail(s) for p in operator.people() for s in p.sightings)
        assert len(operator.store.blob_keys()) == len(stored(config).tracklets)
        operator.undo(other)
        assert len(operator.person(other).sightings) == 2


def test_results_stay_until_their_replacement_is_whole(again, tmp_path, caplog):
    def interrupt(statuses):
        assert stored(config).tracklets == before  # all that a kill now would leave
        if statuses[0].done and statuses[0].done > 0.3:
            stop.set()

    config, stop = again(rate_hz=3), threading.Event()
    before = stored(config).tracklets
    assert run(config, tmp_path, duration_s=3).people > 0
    assert "keeps those results" in caplog.text
    assert set(read_rows(tmp_path / "yard.txt")[:, 1]) < {t.person for t in before.values()}
    run(config, stop=stop, progress=interrupt)
    after = stored(config).tracklets
    assert {k: t.person for k, t in after.items()} == {k: t.person for k, t in before.items()}


def remux(source, target, packets=None):
    with av.open(str(source)) as old, av.open(str(target), "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in [p for p in old.demux(video=0) if p.dts is not None][:packets]:
            packet.stream = stream
            new.mux(packet)
    return target


def test_grown_or_remuxed_file_counts_once(yolo, scene_dir, tmp_path):
    def analyse(path):
        run(config := Config(cameras={"yard": path}, detector=yolo))
        return visits(config)

    whole = scene_dir / "yard.mp4"
    part = remux(whole, tmp_path / "part.ts", len(running_checksums(whole)) // 2)
    early = analyse(part)
    grown = analyse(whole)
    assert 0 < len(early) < len(grown) == 5
    assert {key: grown[key] for key in early} == pytest.approx(early, abs=1)
    assert analyse(remux(whole, tmp_path / "copy.mkv")) == pytest.approx(grown, abs=1)
    assert analyse(part) == pytest.approx(grown, abs=1)


@pytest.mark.parametrize("codec", ["libx264", "libx265", "mpeg4"])
def test_fingerprint_outlasts_a_container_and_tells_clips_with_one_beginning_apart(tmp_path, codec):
    pictures = moving_square(40)
    checksums = running_checksums(clip := write_clip(tmp_path / "a.mp4", pictures, codec))
    assert len(checksums) == 40
    for name in ("b.mkv", "b.ts"):
        assert running_checksums(remux(clip, tmp_path / name)) == checksums
    other = write_clip(tmp_path / "c.mp4", np.r_[pictures[:25], pictures[:15]], codec)
    assert running_checksums(other)[-3] != checksums[-3]
