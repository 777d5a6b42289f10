import cv2
import numpy as np
import pytest

from streamreid.appearance.crops import cut
from streamreid.core.observations import CropFeatures, Observation, TrackerStep, TrackSplit
from streamreid.core.samples import PEOPLE_XYXY, sample_picture
from streamreid.tracking.tracklets import TrackletBuilder

STREET = cv2.resize(sample_picture("bus.jpg"), None, fx=0.4, fy=0.4, interpolation=cv2.INTER_AREA)
PASSER_BY, FIGURE = np.array(PEOPLE_XYXY["bus.jpg"][:2]) * 0.4
HEIGHT = FIGURE[3] - FIGURE[1]


class Camera:
    """Films a figure through noise, changing light, compression and the detector's jitter."""

    def __init__(self):
        self.builder = TrackletBuilder("door", "run", "space", "avg")
        self.random = np.random.default_rng(0)
        self.flags = {}

    def film(self, time, boxes, picture=STREET, **changes):
        light = 0.9 + 0.1 * np.sin(time / 3) * np.linspace(0, 1, picture.shape[1])[:, None]
        lit = (picture * light + self.random.normal(0, 3, picture.shape)).clip(0, 255)
        jpeg = cv2.imencode(".jpg", lit.astype(np.uint8), (cv2.IMWRITE_JPEG_QUALITY, 70))[1]
        picture = cv2.imdecode(jpeg, cv2.IMREAD_COLOR)
        seen = []
        for track, box in boxes.items():
            box = box + self.random.normal(0, 0.005 * HEIGHT, 4)
            crop = cv2.resize(cut(picture, box), (64, 128), interpolation=cv2.INTER_AREA)
            look = CropFeatures(np.ones(4) / 2, np.zeros(1), 1.0, crop)
            seen.append(Observation(track, time, box, 0.9, look))
        step = TrackerStep(seen, changes.get("splits", []), changes.get("ended", []))
        self.builder.add(step, changes.get("damaged_at"))
        for update in self.builder.flush(picture.shape[:2]):
            self.flags[update.tracklet.track] = update.tracklet.inanimate

    def wait(self, seconds):
        for time in range(seconds):
            self.film(time, {1: FIGURE})


def with_passer_by(left):
    person = cut(STREET, PASSER_BY)
    top = round(PASSER_BY[1])
    picture = STREET.copy()
    picture[top : top + person.shape[0], left : left + person.shape[1]] = person
    return picture, np.array([left, top, left + person.shape[1], top + person.shape[0]], float)


def with_head_moved(pixels):
    left, top, right, _ = FIGURE.astype(int)
    picture = STREET.copy()
    picture[top : top + 35, left:right] = STREET[top : top + 35, left - pixels : right - pixels]
    return picture


def test_poster_stays_inanimate_to_its_last_update():
    camera = Camera()
    camera.wait(60)
    camera.film(60, {}, ended=[1])
    assert camera.flags == {1: True}


def test_walker_is_animate_in_their_second_frame():
    camera = Camera()
    camera.film(0.0, {1: FIGURE})
    camera.film(0.2, {1: FIGURE + 0.15 * HEIGHT * np.array([1, 0, 1, 0])})
    assert camera.flags == {1: False}


@pytest.mark.parametrize("still_s", [1, 8, 40])
def test_someone_who_stands_in_one_place_comes_to_life_by_moving_their_head(still_s):
    camera = Camera()
    camera.wait(still_s)
    assert camera.flags == {1: True}
    for number, pixels in enumerate([4, -4, 5, -3, 4, -5]):
        camera.film(still_s + number, {1: FIGURE}, with_head_moved(pixels))
    assert camera.flags == {1: False}


def test_passers_by_do_not_bring_a_poster_to_life_even_when_they_break_its_track():
    camera = Camera()
    camera.wait(3)
    for number, left in enumerate(range(20, 160, 10)):
        picture, box = with_passer_by(left)
        poster = 1 if number < 7 else 3
        camera.film(3 + number, {poster: FIGURE, 2: box}, picture, ended=[1] * (number == 7))
    for time in range(17, 30):
        camera.film(time, {3: FIGURE})
    assert camera.flags == {1: True, 2: False, 3: True}


def test_poster_whose_track_was_carried_off_is_inanimate_once_the_track_is_split():
    camera = Camera()
    camera.wait(5)
    step = 0.25 * HEIGHT * np.array([1, 0, 1, 0])
    camera.film(5, {1: FIGURE + step})
    camera.film(6, {1: FIGURE + 2 * step})
    assert camera.flags == {1: False}
    camera.film(7, {1: FIGURE + 3 * step}, splits=[TrackSplit(1, 2, 5)], ended=[1])
    assert camera.flags == {1: True, 2: False}


def test_damaged_frames_are_not_motion():
    camera = Camera()
    camera.wait(1)
    for time in range(1, 9):
        camera.film(time, {1: FIGURE}, np.roll(STREET, 9 * time, axis=0), damaged_at=time)
    assert camera.flags == {1: True}
