"""Which model a gallery gets, keeps and changes to."""

import shutil
from contextlib import closing

import pytest

from streamreid import Config, InputError, ModelError, Operator, Shelf, doctor, run
from streamreid.appearance.crops import cut
from streamreid.appearance.encoder import Encoder
from streamreid.appearance.info import DEFAULT_MODEL
from streamreid.core.hashing import file_id
from streamreid.demo.scene import Scene, Walk
from streamreid.gallery.entries import Begin, Update
from streamreid.gallery.records import EmbeddingSpace
from streamreid.linking.linker import Linker
from streamreid.models import selection
from streamreid.models.download import weights_file
from streamreid.models.selection import Models, open_model
from streamreid.video.pictures import to_jpeg
from streamreid.worker.maintenance import Maintenance
from tests.clips import write_clip
from tests.linking.world import SPACE, World
from tests.servers import cli, cli_json, wait_for
from tests.worker.live import stored

RED, OTHER = 1, 3


def scene_of(camera):
    return Scene((Walk(RED, camera, 0), Walk(OTHER, camera, 0, leftward=True)))


def crop_of(who, camera="entrance", frame=12):
    picture, boxes = list(scene_of(camera).frames(camera))[frame]
    return cut(picture, boxes[who])


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    return {
        name: write_clip(folder / f"{name}.mp4", [p for p, _ in scene_of(name).frames(name)][:20])
        for name in ("entrance", "yard")
    }


@pytest.fixture
def record(shared, yolo, clips):
    """Run one camera's clip into the default gallery."""

    def record(camera="entrance", out=None, **settings):
        start = {"entrance": "2027-01-02 14:00", "yard": "2027-01-02 14:01"}[camera]
        cameras = {camera: {"source": str(clips[camera]), "start": start}}
        return run(Config(cameras=cameras, detector=yolo, **settings), out)

    return record


@pytest.fixture
def offline(monkeypatch, tmp_path):
    """Call it, and no weights can be had by name."""
    selection._say_once.cache_clear()
    return lambda: monkeypatch.setenv("STREAMREID_MODELS", str(tmp_path / "empty"))


@pytest.fixture
def users_model(shared, tmp_path):
    original = weights_file("intel-0288")
    for suffix in (".xml", ".bin"):
        shutil.copy(original.with_suffix(suffix), tmp_path / f"mine{suffix}")
    return tmp_path / "mine.xml"


def spaces():
    return {tracklet.space for tracklet in stored(Config()).tracklets.values()}


def found(crop, **settings):
    with Operator(Config(**settings)) as operator:
        best, second = operator.search([crop])
    assert best.probability > 0.5 > second.probability
    return best.person


def test_new_gallery_gets_the_default_and_keeps_it(record, caplog):
    record()
    (space,) = spaces()
    assert space.endswith("+intel-0277")
    record("yard", model="shipped", pooling="max")
    assert spaces() == {space}
    assert "keeps its own model and pooling" in caplog.text
    red = found(crop_of(RED))
    assert red.cameras == ["entrance", "yard"]
    with Operator() as operator:
        assert operator.search(attributes=["red top"])[0].person.id == red.id


def test_tracks_are_the_same_under_every_identity_model(record, tmp_path):
    def paths(model):
        record(model=model, data_dir=tmp_path / model)
        tracklets = stored(Config(data_dir=tmp_path / model)).tracklets.values()
        return {t.track: (t.path_f32, t.weight, t.attributes_f16) for t in tracklets}

    assert paths("shipped") == paths("intel-0277") != {}


def test_shipped_model_stands_in_for_the_default_alone(record, offline, caplog, monkeypatch):
    with monkeypatch.context():
        offline()
        with pytest.raises(ModelError, match="has no person-reidentification-retail-0277"):
            record(model="intel-0277")
        with pytest.raises(ModelError, match="has no"):
            record(attributes=False)
        record()
        found(crop_of(RED))
    assert caplog.text.count("Using the shipped model") == 1
    assert stored(Config()).choice.model == "shipped"


def test_gallery_whose_weights_are_missing_is_an_error(record, offline):
    record()
    before = spaces()
    offline()
    for attempt in (lambda: record("yard"), lambda: found(crop_of(RED))):
        with pytest.raises(ModelError, match="the gallery uses intel-0277, but"):
            attempt()
    assert spaces() == before
    assert not next(check for check in doctor(Config()) if check.name == "model").ok
    with Operator() as operator:
        assert operator.search(person=1)[0].person.id == 1
        Shelf(operator).use("shipped")
    found(crop_of(RED))


def test_people_and_watches_carry_over_to_another_model_and_back(record):
    record(model="shipped")
    red = found(crop_of(RED)).id
    with Operator() as operator:
        operator.add_watch("red coat", [crop_of(RED)])
    for _ in range(2):
        assert cli("model", "use", "intel-0277").returncode == 0
    assert cli_json("model", "list")[0]["identity"] == "intel-0277"
    record("yard")
    assert len(spaces()) == 2
    assert found(crop_of(RED, "yard")).id == red
    with Operator() as operator:
        assert operator.person(red).cameras == ["entrance", "yard"]
        assert [a.person for a in operator.alerts() if a.camera == "yard"] == [red]
        assert Shelf(operator).rollback() == "shipped"
        with pytest.raises(InputError, match="nothing to roll back"):
            Shelf(operator).rollback()
    assert found(crop_of(RED)).cameras == ["entrance", "yard"]


@pytest.mark.parametrize("model", ["intel-0999", "broken.onnx", ""])
def test_model_that_cannot_run_changes_nothing(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "broken.onnx").write_text("nonsense")
    with Operator() as operator:
        Shelf(operator).use("shipped")
        with pytest.raises((ModelError, InputError), match=model or "or a file"):
            Shelf(operator).use(model)
    assert stored(Config()).choice.model == "shipped"


def test_users_model_gets_attributes_and_is_remembered(record, users_model, tmp_path):
    record(model=users_model, model_input="bgr255")
    red = found(crop_of(RED))
    with Operator() as operator:
        assert operator.search(attributes=["red top"])[0].person.id == red.id
        assert Shelf(operator).running_file() == DEFAULT_MODEL  # which is what `adapt` trains
    for suffix in (".xml", ".bin"):
        users_model.with_suffix(suffix).rename(tmp_path / f"moved{suffix}")
    with pytest.raises(ModelError, match="gone or changed; give that file with --model"):
        found(crop_of(RED))
    assert found(crop_of(RED), model=tmp_path / "moved.xml").id == red.id


def test_promoted_file_reaches_machines_that_lack_it(record, users_model):
    record(model="shipped")
    with Operator(Config(model_input="bgr255")) as operator:
        Shelf(operator).promote(users_model)
        users_model.unlink()
        record("yard")
        assert found(crop_of(RED)).cameras == ["entrance", "yard"]
        Shelf(operator).rollback()
        assert not [key for key in operator.store.blob_keys() if key.startswith("/model/")]


def test_without_attributes_no_shipped_weights_run(record, monkeypatch):
    monkeypatch.setattr("streamreid.models.networks.DEFAULT_MODEL", None)
    monkeypatch.setattr("streamreid.appearance.encoder.model_spec", None)
    record(attributes=False)
    record("yard")
    assert spaces() == {"intel-0288-fused-avg+intel-0277"}
    assert found(crop_of(RED)).cameras == ["entrance", "yard"]
    with Operator() as operator:
        with pytest.raises(InputError, match="without an attribute model"):
            operator.search(attributes=["red top"])
        with pytest.raises(InputError, match="without an attribute model"):
            operator.add_watch("red", [crop_of(RED)], attributes=["red top"])
        with pytest.raises(InputError, match="`attributes` is false"):
            Shelf(operator).use("shipped")


def test_attributes_are_not_taken_from_a_gallery_that_needs_them(shared):
    with Operator() as operator:
        Shelf(operator).use("intel-0288")
        operator.add_watch("red", attributes=["red top"])
    with Operator(Config(attributes=False)) as operator:
        with pytest.raises(ModelError, match="attributes: false"):
            operator.search([crop_of(RED)])
        with pytest.raises(InputError, match="'red' needs attributes"):
            Shelf(operator).use("intel-0288")


def test_worker_that_cannot_follow_raises_an_alert(shared, offline):
    gallery = stored(Config())
    running = open_model(Config(model="shipped"))
    with Operator() as operator:
        Shelf(operator).use("intel-0288")
        offline()
        gallery.refresh()
        with closing(Maintenance(Config(), Linker(gallery), *running)) as maintenance:
            (alert,) = wait_for(lambda: operator.audit() and operator.alerts())
    assert "cannot change to the gallery's model" in alert.problem
    assert maintenance.ready.empty()


def version_1_gallery(base):
    """Two people, stored with no choice of model, and by a model file that is no longer here."""
    world = World(Config().data_dir)
    space = EmbeddingSpace("0ld-fused-avg", SPACE.calibration, SPACE.attribute_names, base)
    world.send(Begin(space))
    for who in (RED, OTHER):
        tracklet = world.tracklet(who, "entrance", world.now - 60, space=space.id)
        world.send(Update(tracklet, to_jpeg(crop_of(who))))
    world.linker.release()


def test_version_1_gallery_keeps_the_shipped_model_through_its_upgrade():
    version_1_gallery("shipped-fused-avg")
    assert found(crop_of(RED, "yard")).id == 1
    assert found(crop_of(OTHER, "yard")).id == 2
    site = stored(Config()).sites[f"{file_id(DEFAULT_MODEL)}-fused-avg"]
    assert site.centres_f16


def test_version_1_gallery_keeps_a_users_model_as_it_ran(users_model):
    version_1_gallery(f"{file_id(users_model)}-fused-max")
    with pytest.raises(ModelError, match="give that file with --model"):
        found(crop_of(RED))
    config = Config(model=users_model, model_input="bgr255")
    encoder, space = Models(config, stored(config)).open()
    assert space.id == f"{Encoder(users_model, style='bgr255').model_id}-fused-max"
    assert (encoder.identity, space.attribute_names) == (None, ())
    with Operator(config) as operator:
        Shelf(operator).use(users_model)
    assert Models(Config(), stored(config)).open()[1].attribute_names
