import functools
import http.server
import socket
import threading
from contextlib import contextmanager, suppress
from urllib.parse import unquote, urlsplit

import av
import pytest

from streamreid.core.errors import InputError
from streamreid.video.live import CameraDownError, LiveCamera, stream_frames
from streamreid.video.source import parse_source
from tests.clips import moving_square, write_clip
from tests.servers import CAMERA_PASSWORD, wait_for


@contextmanager
def reading(url):
    camera = LiveCamera("cam", parse_source(url), 5, threading.Event())
    camera.start()
    try:
        yield camera
    finally:
        camera.stop()


@pytest.fixture
def clip(tmp_path):
    return write_clip(tmp_path / "clip.mp4", moving_square(300))


@pytest.mark.parametrize("password", ["a@b", "a#b", "a:b", "12/b", "100%", "a%41b", "a?b c"])
def test_password_survives_the_url_and_is_not_shown(password):
    source = parse_source(f"rtsp://admin:{password}@camera.example:554/live?token=abc")
    assert password in [unquote(urlsplit(address).password) for address in source.addresses]
    assert source.label == "rtsp://camera.example:554"
    assert password not in repr(source)


@pytest.mark.parametrize(
    "url",
    [
        "rtps://a:secret@host/x",
        "rtsp://a:secret@",
        "rtsp://a:secret@host:port/x",
        "rtsp:/a:secret@host",
    ],
)
def test_wrong_url_is_refused_without_its_password(url):
    with pytest.raises(InputError) as error:
        parse_source(url)
    assert "secret" not in str(error.value)


@pytest.mark.parametrize("escaped", [False, True])
def test_camera_that_is_down_at_first_joins_later(media_server, clip, escaped, caplog):
    with reading(media_server.url("cam", escaped=escaped)) as camera:
        wait_for(lambda: camera.problem)
        media_server.publish("cam", clip)
        assert wait_for(camera.take).picture_rgb.shape == (96, 128, 3)
    assert camera.reconnects == 0
    assert CAMERA_PASSWORD not in caplog.text


def test_stream_comes_back_with_another_size_and_codec(media_server, clip, tmp_path):
    quiet = {"x265-params": "log-level=none"}
    other = write_clip(
        tmp_path / "other.mp4", moving_square(300, (144, 192)), "libx265", options=quiet
    )
    stop = media_server.publish("cam", clip)
    with reading(media_server.url("cam")) as camera:
        wait_for(camera.take)
        stop()
        media_server.publish("cam", other)
        frame = wait_for(lambda: (f := camera.take()) and f.connection and f)
    assert frame.picture_rgb.shape == (144, 192, 3)
    assert camera.reconnects == 1


def test_slow_reader_gets_the_newest_frame(media_server, clip):
    media_server.publish("cam", clip)
    with reading(media_server.url("cam")) as camera:
        wait_for(lambda: camera.frames_read >= 15)
        assert camera.take().number >= 15


def test_wrong_password_is_told_from_a_camera_that_is_down(media_server, clip):
    media_server.publish("cam", clip)
    with pytest.raises(CameraDownError) as error:
        next(stream_frames(parse_source(media_server.url("cam", "wrong"))))
    assert error.value.login_refused


def test_server_that_accepts_and_says_nothing_is_given_up_on():
    with socket.create_server(("127.0.0.1", 0)) as server, pytest.raises(CameraDownError):
        next(stream_frames(parse_source(f"rtsp://127.0.0.1:{server.getsockname()[1]}/cam")))


def test_stream_of_nothing_decodable_is_given_up_on(tmp_path, monkeypatch):
    class Endless(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            with suppress(ConnectionError):
                while True:
                    self.wfile.write((tmp_path / "keyless.ts").read_bytes())

    clip = write_clip(tmp_path / "whole.ts", moving_square(300))
    with av.open(str(clip)) as source, av.open(str(tmp_path / "keyless.ts"), "w") as sink:
        stream = sink.add_stream_from_template(source.streams.video[0])
        for packet in source.demux(video=0):
            if packet.size and not packet.is_keyframe:
                packet.stream = stream
                sink.mux(packet)
    monkeypatch.setattr("streamreid.video.live.FIRST_FRAME_S", 1)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Endless) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with pytest.raises(CameraDownError, match="can be decoded"):
            next(stream_frames(parse_source(f"http://127.0.0.1:{server.server_port}/cam.ts")))
        server.shutdown()


def test_http_stream_is_read(tmp_path):
    write_clip(tmp_path / "cam.ts", moving_square())
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        frame, _ = next(
            stream_frames(parse_source(f"http://127.0.0.1:{server.server_port}/cam.ts"))
        )
        server.shutdown()
    assert (frame.height, frame.width) == (96, 128)
