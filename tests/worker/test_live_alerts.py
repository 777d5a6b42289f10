"""From a stream to an alert, and across a change of model."""

import itertools

import pytest
import torch
from playwright.sync_api import expect

from streamreid import Config, InputError, Operator, Shelf
from streamreid.appearance.crops import cut
from streamreid.appearance.info import DEFAULT_MODEL, read_info
from streamreid.appearance.model_file import load_model, save_model
from streamreid.demo.scene import Scene, Walk
from streamreid.tracking.mot_files import corners, read_rows
from streamreid.video.pictures import to_jpeg
from streamreid.video.recording import Recording
from tests.clips import fidgeting, write_clip
from tests.servers import wait_for
from tests.web.site import served, signed_in, token
from tests.worker.live import running, stored


def test_watch_from_one_camera_alerts_in_another_everywhere(
    yolo, footage, media_server, redis_server, webhook, broker, browser
):
    terrace = footage / "terrace"
    truth = read_rows(terrace / "c0.txt")
    frame = next(itertools.islice(Recording("c0", terrace / "c0.mp4").frames(), 299, None))
    crop = to_jpeg(cut(frame.picture_rgb, corners(truth[truth[:, 0] == 300])[0]), 95)
    config = Config(
        cameras={"c1": media_server.url("c1")},
        detector=yolo,
        redis=redis_server.url,
        alerts={"webhooks": [webhook.settings], "mqtt": {"url": broker.url}},
    )
    messages = broker.subscribe()
    with served(config) as client, signed_in(browser, client.base_url, token(config)) as page:
        assert client.post(
            "/api/watches", data={"name": "lost"}, files={"picture": crop}
        ).is_success
        with running(config):
            media_server.publish("c1", terrace / "c1.mp4")
            expect(page.locator("#toasts").get_by_text("lost in c1")).to_be_visible(timeout=90_000)
            expect(page.locator(".camera img")).to_be_visible(timeout=30_000)
            event = wait_for(lambda: next((e for e in webhook.events if e["watch"]), None))
            wait_for(lambda: ("streamreid/watch/lost", event) in messages)
    assert (event["event"], event["camera"]) == ("raised", "c1")
    assert event["snapshot_jpeg"]


@pytest.fixture
def other_model(tmp_path):
    """As good as the shipped model, but no vector of one means anything to the other."""
    network = load_model(DEFAULT_MODEL)
    with torch.no_grad():
        for value in network.embedding.state_dict().values():
            value.copy_(value.flip(0) if value.dim() else value)
    save_model(network, read_info(DEFAULT_MODEL), tmp_path / "other.safetensors")
    return tmp_path / "other.safetensors"


def test_promote_and_roll_back_under_two_running_cameras(
    yolo, media_server, redis_server, other_model, tmp_path
):
    def standing(camera, *people):
        walks = tuple(Walk(who, camera, 0, leftward=bool(n)) for n, who in enumerate(people))
        picture, boxes = list(Scene(walks).frames(camera))[12]
        return write_clip(tmp_path / f"{camera}.mp4", fidgeting(picture, 1500), fps=5), cut(
            picture, boxes[1]
        )

    def on(model):
        """Whether everyone in view is being described in this space."""
        present = [t.space for t in stored(config).tracklets.values() if not t.closed]
        return present and all(model in each for each in present)

    cameras = {name: media_server.url(name) for name in ("entrance", "yard")}
    config = Config(cameras=cameras, detector=yolo, redis=redis_server.url, device="openvino")
    (entrance, crop), (yard, _) = standing("entrance", 1, 3), standing("yard", 1, 5)
    with Operator(config) as operator, running(config):
        shelf = Shelf(operator)
        operator.add_watch("red coat", [crop])
        leave = media_server.publish("entrance", entrance)
        wait_for(lambda: len(operator.people()) == 2 and operator.alerts())
        before = {person.id for person in operator.people()}

        promoted = shelf.promote(other_model)
        wait_for(lambda: on(promoted))
        media_server.publish("yard", yard)
        wait_for(
            lambda: len(operator.people()) == 3 and len(operator.person(red(operator)).cameras) == 2
        )
        assert operator.search([crop])[0].person.id == red(operator)
        assert [entry.state for entry in shelf.entries()] == ["previous", "running"]

        original = shelf.rollback()
        wait_for(lambda: on(original))

        shelf.use(other_model)  # alone, and so with descriptors of another size
        wait_for(lambda: on(operator.shared.models.current.space_id))
        assert operator.search([crop])[0].person.id == red(operator)
        shelf.rollback()
        wait_for(lambda: on(operator.shared.models.current.space_id))
        leave()
        with pytest.raises(InputError, match="nothing to roll back"):
            shelf.rollback()
    gallery = stored(config)
    alerts = [a for a in gallery.alerts.values() if a.watch]
    assert before < set(gallery.members)
    assert (len(gallery.members), len(gallery.tracklets)) == (3, 4)
    assert sorted((a.camera, a.state) for a in alerts) == [("entrance", "open"), ("yard", "open")]


def red(operator):
    return next(alert.person for alert in operator.alerts() if alert.watch)
