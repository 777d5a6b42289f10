import numpy as np
import pytest

from streamreid import InputError, track_file
from trainer.evaluation.tracks import score_run

LINES = [f"{f},-1,{x + 3 * f}.5,50,40,100,0.9,-1,-1,-1" for f in range(1, 9) for x in (10, 300)]


def tracks_of(text, folder):
    (folder / "det.txt").write_bytes(text.encode())
    track_file(folder / "det.txt", folder / "out.txt", 25)
    return (folder / "out.txt").read_text()


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + "\r\n".join(LINES),
        "\n\n".join(LINES) + "\n,,,,\n",
        "\n".join(LINES).replace(",", " , "),
        "\n".join(LINES).replace(",", "\t"),
        "\n".join(LINES).replace(",", ";"),
        "\n".join(["frame,id,left,top,width,height,score", *LINES]),
        "\n".join(reversed(LINES)),
        "\n".join(
            ",".join(reversed(line.split(",")[:7]))
            for line in ["frame,id,bb_left,bb_top,bb_width,bb_height,conf", *LINES]
        ),
    ],
    ids=["windows", "blank", "spaces", "tabs", "semicolons", "header", "unsorted", "reordered"],
)
def test_file_as_people_save_it_gives_the_clean_result(tmp_path, saved):
    clean = tracks_of("\n".join(LINES), tmp_path)
    assert len(clean.splitlines()) == 16
    assert tracks_of(saved, tmp_path) == clean


@pytest.mark.parametrize(
    "line", ["1,-1,10,10,5", "0,-1,1,1,9,9,1", "1;-1;10,5;3;4;5;0,9", "x,-1,1,1,9,9,1"]
)
def test_bad_line_is_named(tmp_path, line):
    with pytest.raises(InputError, match="line 2"):
        tracks_of(f"{LINES[0]}\n{line}", tmp_path)


def test_header_that_puts_a_known_column_elsewhere_is_refused(tmp_path):
    with pytest.raises(InputError, match="expected the columns"):
        tracks_of("frame,x,y,w,h,score,class\n1,10,50,40,100,0.9,0", tmp_path)


def measure(shared, folder, name, fps, preset):
    sequence = shared / "data" / "detections" / name
    track_file(sequence / "det.txt", folder / f"{name}.txt", fps, preset)
    return score_run(folder, sequence / "truth")


@pytest.mark.parametrize(
    ("name", "fps", "published"),
    [
        ("TUD-Campus", 25, 62.7),
        ("ETH-Sunnyday", 14, 59.1),
        ("Venice-2", 30, 18.6),
        ("KITTI-17", 10, 60.2),
    ],
)
def test_sort_preset_gives_the_published_mota(shared, tmp_path, name, fps, published):
    assert measure(shared, tmp_path, name, fps, "sort")["MOTA"] == pytest.approx(published, abs=1.5)


def test_default_tracker_on_mot17(shared, tmp_path):
    figures = [measure(shared, tmp_path, f"MOT17-{n:02}", 30, "default") for n in (2, 4, 9, 10)]
    assert np.mean([each["HOTA"] for each in figures]) >= 63.5
