import json
from dataclasses import replace

import av
import numpy as np
import pytest
from PIL import Image

from streamreid import InputError
from streamreid.core.arrays import unit
from streamreid.core.observations import CropFeatures
from streamreid.harvest.collection import from_folder
from streamreid.harvest.selection import MAX_CROPS, select
from streamreid.video.recording import Recording
from tests.clips import write_clip
from tests.linking.world import direction
from tests.servers import cli, cli_json
from tests.trainer.sets import crop
from trainer.data.layouts import TRAINING_READERS


def looks_of(*people, variety=0.5):
    return [
        CropFeatures(
            unit(direction(who) + variety * direction(f"look {n}")), np.zeros(1), 0.9, crop(0, n)
        )
        for n, who in enumerate(people)
    ]


def walk(travel=1.0, seconds=5):
    steps = np.linspace(0, 1, 20)
    return np.c_[seconds * steps, travel * steps, 0 * steps, travel * steps + 0.1, 0 * steps + 0.3]


def test_long_tracklet_gives_a_bounded_varied_choice():
    looks = looks_of(*"a" * 40)
    assert len(select(looks, walk(seconds=3600))) == MAX_CROPS
    assert len(select(looks[:4] * 10, walk())) == 4


def test_mixed_still_and_repeating_tracklets_are_dropped():
    assert select(looks_of(*"aaaaaaaa"), walk())
    assert not select(looks_of(*"aaaaabbb"), walk())
    assert not select(looks_of(*"aaaaaaaa"), walk(travel=0.02))
    assert not select(looks_of(*"aaaaaaaa", variety=0.02), walk())


def test_poor_damaged_grey_and_smeared_crops_are_dropped():
    looks = looks_of(*"aaaaaaaa")
    looks[0], looks[1] = replace(looks[0], quality=0.1), replace(looks[1], damaged=True)
    looks[2].crop_rgb[30:], looks[3].crop_rgb[30:] = 128, looks[3].crop_rgb[29]
    assert list(map(id, select(looks, walk()))) == list(map(id, looks[4:]))


def test_packet_loss_marks_frames_until_the_next_key_frame(tmp_path):
    texture = np.random.default_rng(0).integers(255, size=(96, 200, 3), dtype=np.uint8)
    pictures = [texture[:, n : n + 128] for n in range(30)]
    clean = write_clip(tmp_path / "clean.mkv", pictures, options={"bf": "0", "sc_threshold": "0"})
    with av.open(clean) as source, av.open(tmp_path / "lossy.mkv", "w") as sink:
        stream = sink.add_stream_from_template(source.streams.video[0])
        for number, packet in enumerate(p for p in source.demux(video=0) if p.size):
            if number == 10:
                data = bytes(packet)
                packet.update(data[: len(data) // 2].ljust(len(data), b"\0"))
            packet.stream = stream
            sink.mux(packet)
    frames = Recording("c", tmp_path / "lossy.mkv").frames()
    assert [frame.number for frame in frames if frame.damaged] == list(range(11, 21))


def test_harvest_from_recordings_exports_and_obeys_forget(yolo, scene_dir, tmp_path):
    sources = [scene_dir / f"{name}.mp4" for name in ("entrance", "yard")]
    options = "--detector", yolo, "--sheet", tmp_path / "sheet.jpg"
    sizes = cli_json("harvest", *sources, *options, "--export", tmp_path / "tracklets")
    harvest = from_folder(tmp_path / "tracklets")
    assert [size["camera"] for size in sizes] == ["entrance", "yard"]
    assert sum(size["tracklets"] for size in sizes) == len(harvest) >= 4
    assert Image.open(tmp_path / "sheet.jpg").width > 1000
    written = tmp_path / "sheet.jpg", tmp_path / "tracklets", harvest[0].pictures[0]
    assert [path.stat().st_mode & 0o077 for path in written] == [0, 0, 0]
    refused = cli("adapt")
    assert refused.returncode == 2
    assert "more tracklets" in refused.stderr

    assert cli("forget", harvest[0].person).returncode == 0
    left = [t for t in harvest if t.person != harvest[0].person]
    for layout, part in (("market", "bounding_box_train"), ("mars", "bbox_train")):
        assert cli("harvest", "--export", tmp_path / layout, "--layout", layout).returncode == 0
        samples = TRAINING_READERS[layout](tmp_path / layout / part)
        assert len(samples) == sum(len(t.pictures) for t in left)
        assert len({sample.person for sample in samples}) == len({t.person for t in left})


def test_folder_as_people_save_it(tmp_path):
    line = json.dumps({"tracklet": 7, "camera": 1, "start": 0, "end": 2, "images": ["a.jpg"]})
    (tmp_path / "tracklets.jsonl").write_bytes(f"\ufeff{line}\r\n\r\n".encode())
    assert [(t.name, t.camera) for t in from_folder(tmp_path)] == [("7", "1")]
    (tmp_path / "tracklets.jsonl").write_text(f"{line}\n{line.replace('start', 'begin')}")
    with pytest.raises(InputError, match=r"line 2: .*start"):
        from_folder(tmp_path)
