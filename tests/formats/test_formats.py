"""What each format version stored opens whole."""

import json
import shutil
from pathlib import Path

import pytest
from safetensors.numpy import load_file, save_file

from streamreid import Config, ModelError, Operator
from streamreid.api.backup import import_gallery
from streamreid.appearance import info
from streamreid.gallery import records
from streamreid.gallery.entries import Begin
from streamreid.harvest.collection import from_folder
from streamreid.store.spool import Spool
from streamreid.worker.publisher import Publisher
from tests.formats.make import contents, described_by, digest
from tests.linking.world import SPACE, World

FIXTURES = sorted(Path(__file__).parent.glob("v*"))


@pytest.fixture(params=FIXTURES, ids=lambda path: path.name)
def old(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "old")


@pytest.fixture
def expected(old):
    return json.loads((old / "expected.json").read_text())


def test_todays_versions_have_a_fixture():
    assert f"v{max(records.FORMAT_VERSION, info.FORMAT_VERSION)}" in [p.name for p in FIXTURES]


def test_gallery_opens_and_takes_its_spool(old, expected):
    with Operator(Config(data_dir=old)) as operator:
        assert contents(operator) == expected["gallery"]
    world = World(old)
    Publisher(world.linker, Begin(SPACE), Spool(old / "spool.sqlite")).finish()
    assert {tracklet.camera for tracklet in world.gallery.tracklets_of(2)} == {"a", "b", "c"}


def test_backup_is_imported(old, expected, store_url):
    with Operator(Config(redis=store_url)) as operator:
        import_gallery(operator, old / "site.backup")
        assert contents(operator) == expected["gallery"]


def test_harvest_is_read(old, expected):
    found = [
        [t.name, t.person, [digest(path.read_bytes()) for path in t.pictures]]
        for t in from_folder(old / "harvest")
    ]
    assert found == expected["gallery"]["harvest"]


def test_model_gives_the_same_descriptor(old, expected):
    assert described_by(old / "model.safetensors") == pytest.approx(
        expected["descriptor"], abs=0.01
    )


def test_newer_model_is_refused_whatever_it_holds(old):
    path, newer = old / "model.safetensors", {"format_version": 99, "unheard_of": True}
    save_file(load_file(path), old / "newer.safetensors", {info.METADATA_KEY: json.dumps(newer)})
    with pytest.raises(ModelError, match="newer streamreid"):
        info.read_info(old / "newer.safetensors")
