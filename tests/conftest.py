import os
import shutil
import tempfile
from pathlib import Path

import pytest

import streamreid  # noqa: F401  (sets the libraries' opt-outs before any of them is imported)
from streamreid import ModelError
from streamreid.models.download import weights_file
from tests.linking.world import World
from tests.servers import Broker, MediaServer, RedisServer, WebhookServer

SHARED = Path(__file__).resolve().parents[2] / "shared"
OWN_MODELS = os.environ.get("STREAMREID_MODELS", "")


def pytest_configure(config):
    """With `STREAMREID_MODELS` set, no test and no process that one starts tries a maker's address.

    It has the weights of ../shared, or the developer's. With neither, the shipped model serves.
    """
    folder = Path(tempfile.mkdtemp(prefix="streamreid-models-"))
    config.add_cleanup(lambda: shutil.rmtree(folder))
    source = Path(OWN_MODELS) if OWN_MODELS and not SHARED.is_dir() else SHARED / "weights"
    for file in source.absolute().rglob("*.*"):
        (folder / file.name).symlink_to(file)
    os.environ["STREAMREID_MODELS"] = str(folder)


@pytest.fixture(autouse=True)
def own_gallery(tmp_path, monkeypatch):
    """No test touches the developer's gallery."""
    monkeypatch.setenv("STREAMREID_DATA", str(tmp_path / "default-data"))
    monkeypatch.delenv("STREAMREID_REDIS", raising=False)


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the footage and weights in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def yolo():
    """The default detector's file: from ../shared, or else as a user gets it."""
    if SHARED.is_dir():
        return str(SHARED / "weights" / "yolo26n.pt")
    try:
        with pytest.MonkeyPatch.context() as patch:  # for this one file, the download is allowed
            patch.setenv("STREAMREID_MODELS", OWN_MODELS)
            return str(weights_file("yolo26n.pt"))
    except ModelError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def footage(shared):
    return shared / "data" / "footage"


@pytest.fixture(scope="session")
def scene_dir(tmp_path_factory):
    """The demo scene's videos and truth."""
    from streamreid.demo.scene import demo_scene

    folder = tmp_path_factory.mktemp("scene")
    demo_scene().write(folder)
    return folder


@pytest.fixture
def redis_server(tmp_path):
    with RedisServer(tmp_path) as server:
        yield server


@pytest.fixture
def media_server(tmp_path):
    with MediaServer(tmp_path) as server:
        yield server


@pytest.fixture
def broker(tmp_path):
    with Broker(tmp_path) as server:
        yield server


@pytest.fixture
def webhook():
    with WebhookServer() as server:
        yield server


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


@pytest.fixture(params=["sqlite", "redis"])
def store_url(request):
    return request.getfixturevalue("redis_server").url if request.param == "redis" else None


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium")):
        pytest.fail("chromium is not installed; scripts/test installs it", pytrace=False)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])
