import itertools

import numpy as np
from PIL import Image

from streamreid import compare
from streamreid.appearance.crops import cut
from streamreid.core.samples import PEOPLE_XYXY, sample_picture
from tests.servers import cli, cli_json

BUS = sample_picture("bus.jpg")
PEOPLE = [cut(BUS, np.array(box)) for box in PEOPLE_XYXY["bus.jpg"]]


def test_strangers_in_one_street_are_told_apart():
    pairs = itertools.combinations(PEOPLE, 2)
    assert max(compare(*pair).probability for pair in pairs) < 0.5


def test_one_person_is_recognised_smaller_darker_and_mirrored(tmp_path):
    Image.fromarray(PEOPLE[0]).save(tmp_path / "a.png")
    Image.fromarray(PEOPLE[0][30::5, ::-5] // 3 * 2).save(tmp_path / "b.jpg")
    (result,) = cli_json("compare", tmp_path / "a.png", tmp_path / "b.jpg")
    assert result["probability"] > 0.9


def test_missing_picture_is_named(tmp_path):
    result = cli("compare", tmp_path / "none.png", tmp_path / "none.png")
    assert (result.returncode, "none.png: no such file" in result.stderr) == (2, True)
