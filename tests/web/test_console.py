"""The console in Chromium, on a gallery of the demo scene."""

import shutil

import pytest
from PIL import Image
from playwright.sync_api import expect

from streamreid import Config, Lookup, run
from streamreid.demo.scene import Scene, Walk, demo_scene
from streamreid.gallery.records import Suggestion
from streamreid.web.tokens import Tokens
from tests.web.site import served, signed_in, token

PAGES = ("Live", "People", "Review", "Search", "Watches", "Alerts", "System")
MARKUP = '<img src=x onerror="throw 1">'
expect.set_options(60_000)


@pytest.fixture(scope="module")
def filled(yolo, scene_dir, tmp_path_factory):
    cameras = {name: scene_dir / f"{name}.mp4" for name in demo_scene().cameras}
    config = Config(cameras=cameras, detector=yolo, data_dir=tmp_path_factory.mktemp("data"))
    run(config)
    return config


@pytest.fixture
def config(filled, tmp_path):
    return filled.model_copy(
        update={"data_dir": shutil.copytree(filled.data_dir, tmp_path / "data")}
    )


@pytest.fixture
def page(browser, config):
    with served(config) as client, signed_in(browser, client.base_url, token(config)) as page:
        yield page


def go(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name).click()
    page.get_by_role("heading", name=name, exact=True).wait_for()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


@pytest.mark.parametrize("full", [False, True])
def test_every_page_fits_a_phone_and_a_viewer_gets_no_controls(browser, config, doubts, full):
    config = config if full else Config()
    Tokens(config.data_dir).add("guard", "viewer")
    phone = {"viewport": {"width": 360, "height": 740}}
    with (
        served(config) as client,
        signed_in(browser, client.base_url, token(config, "guard"), **phone) as page,
    ):
        for name in PAGES:
            go(page, name)
            assert page.evaluate("document.documentElement.scrollWidth") <= 360
            expect(page.get_by_role("alert")).to_have_count(0)
            expect(page.get_by_role("button", name="Add watch")).to_have_count(0)
            expect(page.get_by_role("button", name="Same person")).to_have_count(0)


def test_photo_to_person_to_watch_to_alert(page, config, scene_dir, tmp_path):
    scene = Scene((Walk(1, "yard", 0), Walk(3, "yard", 0, leftward=True)))
    Image.fromarray(list(scene.frames("yard"))[12][0]).save(tmp_path / "photo.jpg")
    go(page, "Search")
    page.locator("input[type=file]").set_input_files(tmp_path / "photo.jpg")
    press(page, "Picture 2")
    with page.expect_download() as download:
        press(page, "CSV")
    assert "entrance" in download.value.path().read_text()
    page.locator(".match").first.click()
    expect(page.locator(".sighting h3")).to_have_text(["entrance", "yard"])  # the yellow coat

    page.get_by_role("link", name="Watch", exact=True).click()
    page.get_by_label("Name").fill(MARKUP)
    page.get_by_label("Hours").fill("0-24")
    press(page, "Add watch")
    expect(page.locator(".watch h3")).to_have_text([MARKUP])
    run(
        Config(
            cameras={"gate": scene_dir / "yard.mp4"},
            detector=config.detector,
            data_dir=config.data_dir,
        )
    )
    expect(page.locator("#open-alerts")).to_have_text("1")
    go(page, "Alerts")
    expect(page.locator(".alert h3")).to_have_text([f"{MARKUP} in gate"])
    press(page, "Acknowledge")
    expect(page.locator("#open-alerts")).to_be_hidden()
    press(page, "Wrong person")
    expect(page.get_by_text("No alerts")).to_be_visible()


def test_operator_splits_merges_holds_and_forgets(page):
    page.goto("/#/person/1")
    page.locator(".choice").last.click()
    press(page, "Split off as someone else")
    expect(page.locator(".sighting")).to_have_count(2)
    press(page, "Merge…")
    page.get_by_label("The other person's id").fill("6")
    press(page, "Merge")
    expect(page.get_by_text("confirmed")).to_have_count(3)
    press(page, "Hold")
    press(page, "Release hold")
    expect(page.get_by_text("on hold")).to_have_count(0)
    press(page, "Forget…")
    press(page, "Erase")
    expect(page.locator(".person")).to_have_count(4)
    go(page, "System")
    expect(page.get_by_role("cell", name="forget")).to_be_visible()
    press(page, "Sign out admin")
    expect(page.get_by_label("Token")).to_be_visible()


@pytest.fixture
def doubts(config):
    """Person 1 may be 2, 3 or 4, whom no camera showed together with them."""
    with Lookup(config) as lookup, lookup.reading() as gallery:
        for t in list(gallery.tracklets.values()):
            later = 1000 * (t.person or 0)
            gallery.amend(t.key, start=t.start + later, end=t.end + later, suggestion=None)
        first = gallery.tracklets_of(1)[0]
        gallery.amend(first.key, probability=0.62)
        for person in (2, 3, 4):
            doubt = Suggestion(first.key, 1 / person)
            gallery.amend(gallery.tracklets_of(person)[0].key, suggestion=doubt)
        assert gallery.store.lease("test", 60)
        gallery.commit("test", [])
        gallery.store.release("test")


def test_operator_reviews_suggestions_side_by_side(doubts, page):
    go(page, "Review")
    expect(page.locator(".suggestion .score")).to_have_text(["50%", "33%", "25%"])
    left, right = (side.bounding_box() for side in page.locator(".side").all()[:2])
    assert left["y"] == right["y"]
    assert left["x"] < right["x"]
    press(page, "Different people")
    expect(page.locator(".suggestion .score")).to_have_text(["33%", "25%"])
    page.get_by_role("link", name="Person 1").first.click()
    expect(page.get_by_text("62% sure")).to_be_visible()
    press(page, "Same person")
    expect(page.get_by_text("They are now person 1.")).to_be_visible()
    expect(page.locator(".suggestion .score")).to_have_text(["25%"])
    expect(page.get_by_text("62% sure")).to_have_count(0)
