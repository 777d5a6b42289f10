import numpy as np
import pytest

from streamreid.core.arrays import iou
from streamreid.core.errors import ModelError
from streamreid.core.samples import PEOPLE_XYXY, sample_picture
from streamreid.models.detectors import STAND_IN, open_detector


def finds_the_sample_people(detections):
    sure = detections.boxes_xyxy[detections.scores > 0.5]
    return (iou(np.array(PEOPLE_XYXY["bus.jpg"], float), sure).max(axis=1) > 0.8).all() and len(
        sure
    ) <= 5


@pytest.mark.parametrize("device", ["openvino-int8", "torch"])
def test_yolo_finds_people_in_a_batch_of_mixed_sizes(yolo, device):
    pictures = [np.zeros((97, 131, 3), np.uint8), sample_picture("bus.jpg")] * 2
    nobody, people, _, again = open_detector(yolo, device).detect(pictures)
    assert not len(nobody)
    assert finds_the_sample_people(people)
    assert again.boxes_xyxy == pytest.approx(people.boxes_xyxy, abs=0.01)


def test_boxes_agree_with_ultralytics_own(yolo):
    from ultralytics import YOLO

    picture = sample_picture("bus.jpg")
    theirs = YOLO(yolo)(picture[..., ::-1], classes=[0], conf=0.7, verbose=False)[
        0
    ].boxes.xyxy.numpy()
    ours = open_detector(yolo, "torch").detect([picture])[0].boxes_xyxy
    assert len(theirs) >= 3
    assert iou(theirs, ours).max(axis=1).min() > 0.95


def test_hub_detector_stands_in_when_the_default_cannot_be_had(monkeypatch, tmp_path, caplog):
    monkeypatch.setenv("STREAMREID_MODELS", str(tmp_path))
    detector = open_detector(None)
    assert STAND_IN in caplog.text
    assert finds_the_sample_people(detector.detect([sample_picture("bus.jpg")])[0])
    with pytest.raises(ModelError, match="has no yolo26x"):
        open_detector("yolo26x.pt")


def test_corrupt_weights_are_named(tmp_path):
    (tmp_path / "bad.pt").write_bytes(b"nonsense")
    with pytest.raises(ModelError, match=r"bad\.pt"):
        open_detector(str(tmp_path / "bad.pt"))
