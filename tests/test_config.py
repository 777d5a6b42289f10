import time
from datetime import datetime
from pathlib import Path

import pytest

import streamreid
from streamreid import InputError, load_config
from streamreid.api.sources import with_sources
from streamreid.core.times import future_moment, past_span

CONFIGS = Path(__file__).parents[1] / "configs"


def load(tmp_path, text):
    (tmp_path / "site.yaml").write_bytes(text.encode())
    return load_config(tmp_path / "site.yaml")


def test_every_public_name_loads():
    assert all(getattr(streamreid, name) for name in streamreid.__all__)


@pytest.mark.parametrize("name", ["minimal.yaml", "site.yaml"])
def test_examples_are_valid(name, monkeypatch):
    monkeypatch.setenv("CAMERA_PASSWORD", "x")
    monkeypatch.setenv("REDIS_PASSWORD", "x")
    monkeypatch.setenv("WEBHOOK_SECRET", "long enough")
    monkeypatch.setenv("MQTT_PASSWORD", "x")
    assert load_config(CONFIGS / name).cameras


def test_names_and_secrets_stay_as_typed(tmp_path, monkeypatch):
    monkeypatch.setenv("SECRET", "a: #b")
    config = load(
        tmp_path,
        "\ufeffcameras:\r\n  010:\r\n    source: rtsp://h/1\r\n    password: 0123\r\n"
        "  no:\r\n    source: rtsp://h/2\r\n    password: ${SECRET}\r\n",
    )
    assert {name: c.password.get_secret_value() for name, c in config.cameras.items()} == {
        "010": "0123",
        "no": "a: #b",
    }
    assert "0123" not in repr(config)


def test_paths_start_from_the_file(tmp_path):
    (tmp_path / "a.mp4").touch()
    config = load(tmp_path, "data_dir: data\nretention: 7d\nredis:\ncameras:\n  a: a.mp4\n")
    assert (config.data_dir, config.retention, config.redis) == (tmp_path / "data", 7 * 86400, None)
    assert config.cameras["a"].source.get_secret_value() == str(tmp_path / "a.mp4")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("cameras:\n  dock:\n    password: hunter2\n", "cameras.dock.source: missing"),
        ("cameras:\n  a: x\n  a: y\n", "line 3: this key is repeated"),
        ("cameras:\n  ../a: x\n", "also names files"),
        ("redis: @hunter2\n", "line 1: not valid YAML"),
        ("redis: ${NOT_SET_ANYWHERE}\n", "NOT_SET_ANYWHERE is not set"),
        ("window: soon\n", "window: expected a duration"),
        ("retention: 30\n", "retention"),
        ("- a\n", "key: value"),
        ("cameras: {a: x}\ntransits:\n  - {between: [a, b], min: 9, max: 1}\n", "min is above max"),
    ],
)
def test_mistake_is_named_without_the_value(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause) as error:
        load(tmp_path, text)
    assert "hunter2" not in str(error.value)


def test_unnamed_streams_get_distinct_names_that_hold_no_secret():
    urls = [
        "rtsp://u:a=b@h:554/c0",
        "rtsp://h:554/c1",
        "http://h/video?password=hunter2",
        "north=rtsp://h/x?a=b",
    ]
    names = list(with_sources(load_config(), urls, []).cameras)
    assert (names[:2], names[3]) == (["h-554-c0", "h-554-c1"], "north")
    assert "hunter2" not in names[2]


def test_times_as_people_type_them():
    assert past_span("2h", "1970-01-01T02:00+01:00") == pytest.approx(
        (time.time() - 7200, 3600), abs=60
    )
    assert future_moment("2027-01-02 14:00") == datetime(2027, 1, 2, 14).timestamp()
    with pytest.raises(InputError, match="since yesterday: expected"):
        past_span("yesterday", None)
