import io

import numpy as np
import pytest
from PIL import Image

from streamreid import Config, InputError
from streamreid.api.photos import PersonFinder
from streamreid.demo.scene import Scene, Walk


@pytest.fixture(scope="module")
def finder(yolo):
    return PersonFinder(Config(detector=yolo))


@pytest.fixture(scope="module")
def photo():
    """Someone in red on the left, and someone in yellow on the right."""
    scene = Scene((Walk(1, "yard", 0), Walk(3, "yard", 0, leftward=True)))
    return Image.fromarray(list(scene.frames("yard"))[12][0])


def saved(picture, kind, **options):
    picture.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def turned(picture):
    (exif := Image.Exif())[0x0112] = 6
    return saved(picture.rotate(90, expand=True), "JPEG", exif=exif)


@pytest.mark.parametrize(
    "save",
    [
        turned,
        lambda picture: saved(picture.convert("RGBA"), "PNG"),
        lambda picture: saved(picture, "WEBP"),
        lambda picture: saved(picture.convert("L"), "JPEG"),
        lambda picture: saved(picture.convert("CMYK"), "JPEG"),
        lambda picture: saved(picture.resize((8944, 5366)), "JPEG"),
    ],
    ids=["exif", "alpha", "webp", "grey", "cmyk", "48 megapixels"],
)
def test_photo_as_people_have_it_shows_the_same_people(finder, photo, save):
    plain, found = (finder.people_in(picture) for picture in (np.asarray(photo), save(photo)))
    assert len(plain) == len(found) == 2
    assert np.allclose([f.box_xyxy for f in found], [f.box_xyxy for f in plain], atol=0.03)


def test_user_chooses_among_several_people(finder, photo):
    picture = np.asarray(photo)
    with pytest.raises(InputError, match=r"shows 2 people.*--pick"):
        finder.crop(picture, None)
    red, yellow = (finder.crop(picture, pick) for pick in (1, 2))
    assert yellow[..., 1].mean() > red[..., 1].mean() + 10
    assert finder.crop(red, None) is red


def test_bad_pictures_are_named(finder, photo):
    for picture, message in (
        (np.asarray(photo)[:30], "nobody"),
        (saved(photo, "JPEG")[:900], "readable"),
        (saved(Image.new("1", (9000, 9000)), "PNG"), "million pixels"),
    ):
        with pytest.raises(InputError, match=message):
            finder.crop(picture, None)
