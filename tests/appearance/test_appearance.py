import numpy as np
import pytest
from PIL import Image

from streamreid import Config, ModelError, embed
from streamreid.appearance.crops import box_quality, sharpness
from streamreid.appearance.descriptors import pool
from streamreid.appearance.encoder import Encoder
from streamreid.appearance.export import export_model
from streamreid.appearance.info import DEFAULT_MODEL, read_info
from streamreid.core.arrays import unit
from streamreid.core.observations import Detections
from streamreid.core.vocabulary import PETA_ATTRIBUTES, in_words, phrase, shown_attributes
from streamreid.demo.figures import sprite
from streamreid.demo.scene import OUTFITS


@pytest.fixture(scope="module")
def crops():
    return [np.where(s[..., 3:] > 0, s[..., :3], np.uint8(130)) for s in map(sprite, OUTFITS)]


def test_shipped_model_is_small_whole_and_carries_its_terms():
    info = read_info(DEFAULT_MODEL)
    assert DEFAULT_MODEL.stat().st_size <= 25e6
    assert info.stages[-3:] == (1, 2, 3)
    assert set(info.calibrations) == {"fused", "embedding", "attributes"}
    assert "research" in info.notice


def test_model_knows_a_person_from_the_other_side_and_their_colours(crops):
    encoder = Encoder()
    descriptors, logits = encoder.encode(crops)
    mirrored, _ = encoder.encode([crop[:, ::-1] // 5 * 4 for crop in crops])
    assert descriptors.shape == (5, 256)
    assert (descriptors @ mirrored.T).argmax(axis=1).tolist() == [0, 1, 2, 3, 4]
    assert logits[:, PETA_ATTRIBUTES.index("upperBodyRed")].argmax() == 0


def test_int8_agrees_with_float(crops):
    quantised, exact = (Encoder(device=d).encode(crops)[0] for d in ("openvino-int8", "torch"))
    cosines = (quantised * exact).sum(axis=1)
    assert (cosines.mean() > 0.98, cosines.min() > 0.96) == (True, True)


@pytest.mark.parametrize("suffix", [".onnx", ".xml"])
def test_exported_model_serves_as_a_foreign_one(crops, tmp_path, suffix):
    export_model(DEFAULT_MODEL, path := tmp_path / f"model{suffix}")
    theirs, logits = Encoder(path).encode(crops)
    ours, _ = Encoder(device="torch", descriptor="embedding").encode(crops)
    assert (theirs * ours).sum(axis=1).min() > 0.999
    assert logits.shape == (5, 0)
    with pytest.raises(ModelError, match="no attributes"):
        Encoder(path, descriptor="attributes")


@pytest.mark.parametrize("name", ["cut.safetensors", "cut.onnx"])
def test_truncated_model_is_named(tmp_path, name):
    (tmp_path / name).write_bytes(DEFAULT_MODEL.read_bytes()[:500_000])
    with pytest.raises(ModelError, match=name):
        Encoder(tmp_path / name)


def test_embed_gives_a_row_per_picture(crops, tmp_path):
    for number, crop in enumerate(crops):
        Image.fromarray(crop).save(tmp_path / f"{number}.png")
    embed(tmp_path, Config(descriptor="attributes")).save(tmp_path / "out.npz")
    arrays = np.load(tmp_path / "out.npz")
    assert arrays["names"].tolist() == [f"{n}.png" for n in range(5)]
    assert arrays["descriptors"].shape == arrays["attributes"].shape == (5, 105)
    assert tuple(arrays["attribute_names"]) == PETA_ATTRIBUTES


def test_pooling():
    descriptors = np.array([[1.0, 0, 0], [0, 1, 0], [0, 0, 1]])
    weights = np.array([1, 1, 0.01])
    assert pool(descriptors, "avg", weights) == pytest.approx(unit(weights))
    assert pool(descriptors, "max", weights) == pytest.approx(unit(np.array([1.0, 1, -2])))
    assert np.linalg.norm(
        pool(descriptors, "avg+max", weights).reshape(2, 3), axis=1
    ) == pytest.approx(0.5**0.5)


def test_poor_crops_count_for_less(crops):
    boxes = {
        "clear": [100, 100, 140, 200],
        "in front": [300, 110, 340, 220],
        "hidden": [310, 100, 350, 200],
        "cut": [0, 100, 30, 200],
        "tiny": [500, 100, 510, 125],
    }
    found = Detections(np.array(list(boxes.values()), float), np.full(5, 0.9))
    quality = dict(zip(boxes, box_quality(found, (480, 640)), strict=True))
    assert quality["clear"] == 1
    assert quality["clear"] > quality["in front"] > quality["hidden"]
    assert max(quality["hidden"], quality["cut"], quality["tiny"]) < 0.5
    blurred = np.asarray(Image.fromarray(crops[0]).resize((3, 6)).resize((64, 128)))
    assert sharpness(blurred) < 0.7 < sharpness(crops[0])


def test_a_person_has_one_age_group():
    said = ["personalLess45", "hairLong", "personalLess30"]
    assert shown_attributes(said, [0.9, 0.8, 0.7], [0.5] * 3) == ("personalLess45", "hairLong")


def test_an_attribute_is_shown_only_above_its_own_threshold():
    names = ["upperBodyRed", "hairBlack", "carryingBackpack", "upperBodyBlue"]
    shown = shown_attributes(names, [0.75, 1.0, 0.95, 0.85], [0.7, 1.0, 0.9, 0.9])
    assert shown == ("carryingBackpack", "upperBodyRed")


def test_a_model_without_thresholds_shows_only_sure_colours_of_clothes():
    names = ["personalLess30", "hairBlack", "upperBodyRed", "lowerBodyBlue"]
    assert shown_attributes(names, [0.99, 0.99, 0.95, 0.8]) == ("upperBodyRed",)


def test_every_attribute_has_its_own_words():
    assert len({phrase(name) for name in PETA_ATTRIBUTES}) == 105
    assert in_words(["carryingBackpack", "carryingNothing", "upperBodyRed"]) == [
        "red top",
        "backpack",
    ]
