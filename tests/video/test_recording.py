import av
import numpy as np
import pytest
from PIL import Image

from streamreid.core.errors import InputError
from streamreid.video.motion_gate import MotionGate
from streamreid.video.pictures import read_picture
from streamreid.video.recording import Recording
from tests.clips import moving_square, write_clip


@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("b-frames.mp4", {"options": {"bf": "3"}}),
        ("h265.mp4", {"codec": "libx265", "options": {"x265-params": "log-level=none"}}),
        ("mjpeg.mkv", {"codec": "mjpeg", "pix_fmt": "yuvj420p"}),
        ("sound.mp4", {"audio": True}),
        ("grey.mkv", {"pix_fmt": "gray", "codec": "ffv1"}),
        ("with: colon.mp4", {}),
    ],
)
def test_every_kind_of_file_gives_the_same_frames(tmp_path, name, how):
    pictures = moving_square()
    frames = list(Recording("cam", write_clip(tmp_path / name, pictures, **how)).frames())
    assert [frame.number for frame in frames] == list(range(1, 21))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(20) / 10)
    assert np.abs(np.array([f.picture_rgb for f in frames], int) - pictures).mean() < 3


def test_phone_video_is_turned_upright(tmp_path):
    upright = moving_square(3)
    clip = write_clip(tmp_path / "phone.mp4", np.rot90(upright, 1, (1, 2)), rotation=-90)
    assert np.abs(Recording("cam", clip).first_picture.astype(int) - upright[0]).mean() < 3


def test_odd_size_is_kept(tmp_path):
    clip = write_clip(tmp_path / "odd.mp4", moving_square(3, (97, 131)), pix_fmt="yuv444p")
    assert Recording("cam", clip).first_picture.shape == (97, 131, 3)


def test_variable_frame_rate_keeps_its_own_times(tmp_path):
    times = [0, 0.04, 0.08, 0.5, 0.52, 2.0]
    clip = write_clip(tmp_path / "vfr.mkv", moving_square(6), times=times)
    assert [frame.time for frame in Recording("cam", clip).frames()] == pytest.approx(times)


def test_frames_are_picked_by_time_and_the_last_is_kept(tmp_path):
    recording = Recording("cam", write_clip(tmp_path / "a.mp4", moving_square(28), fps=25))
    assert [frame.number for frame in recording.frames(5)] == [1, 6, 11, 16, 21, 26, 28]
    assert recording.frames_read == 28


def test_missing_timestamps_still_give_every_frame(footage):
    times = [f.time for f in Recording("cam", footage / "caviar" / "front.mpg").frames()]
    assert len(times) == 383
    assert times[-1] == pytest.approx(382 / 25, abs=0.2)


def test_folder_is_read_in_the_order_of_its_numbers(tmp_path):
    for number in (10, 2, 1):
        Image.new("L", (32, 32), number).save(tmp_path / f"frame{number}.png")
    (tmp_path / "._frame1.png").write_bytes(b"resource fork")
    frames = list(Recording("cam", tmp_path, fps=2).frames())
    assert [(f.time, f.picture_rgb[0, 0, 0]) for f in frames] == [(0, 1), (0.5, 2), (1, 10)]


@pytest.mark.parametrize("content", [b"", b"not a video" * 100])
def test_corrupt_file_is_named(tmp_path, content):
    (tmp_path / "bad.mp4").write_bytes(content)
    with pytest.raises(InputError, match=r"bad\.mp4"):
        Recording("cam", tmp_path / "bad.mp4")


def test_photo_is_turned_by_its_exif(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (60, 20)).save(tmp_path / "a.jpg", exif=exif)
    assert read_picture(tmp_path / "a.jpg").shape == (60, 20, 3)


def test_colour_hidden_under_transparency_is_not_seen(tmp_path):
    Image.new("RGBA", (4, 4), (255, 0, 0, 0)).save(tmp_path / "a.png")
    assert read_picture(tmp_path / "a.png")[0, 0].tolist() == [128, 128, 128]


def test_detector_rests_on_noise_but_not_on_a_small_figure():
    random, gate = np.random.default_rng(0), MotionGate(5)

    def scene_at(time, figure=False):
        picture = random.normal(100, 2, (720, 1280, 3)).astype(np.uint8)
        picture[300 : 300 + 60 * figure, 600:625] = 60
        return gate.passes(av.VideoFrame.from_ndarray(picture, "rgb24"), time) and gate.scene

    assert [scene_at(time) for time in (0, 0.2, 1.2, 1.4, 1.6)] == [1, 1, 1, False, False]
    assert [scene_at(time, figure=True) for time in (1.8, 2.0, 60)] == [2, 2, 3]


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
@pytest.mark.parametrize("duration_s", [None, 3])
def test_frames_left_undecoded_change_no_number_or_picture(tmp_path, codec, duration_s):
    options = {"bf": "3"} | ({"x265-params": "log-level=none"} if "5" in codec else {})
    recording = Recording(
        "c", write_clip(tmp_path / "c.mp4", moving_square(40), codec, options=options)
    )
    every = list(recording.frames(None, duration_s))
    some = list(recording.frames(2.5, duration_s))
    assert [frame.number for frame in some] == [*range(1, len(every), 4), len(every)]
    for frame in some:
        assert frame.time == pytest.approx(every[frame.number - 1].time)
        assert np.array_equal(frame.picture_rgb, every[frame.number - 1].picture_rgb)
