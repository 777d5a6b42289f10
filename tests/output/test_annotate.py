from types import SimpleNamespace

import numpy as np

from streamreid.core.observations import Observation, TrackerStep
from streamreid.output.annotate import UNNAMED, colour_of, unique_ids
from streamreid.tracking.tracklets import TrackletBuilder
from streamreid.video.pictures import read_picture
from streamreid.worker.camera_state import CameraState


def test_id_stays_with_the_surest_of_the_boxes_that_claim_it(world):
    def claim(person, **fields):
        return world.tracklet("x", "a", 0, person=person, **fields)

    assert unique_ids([claim(7, weight=1.0), claim(7), None, claim(None), claim(8)]) == [
        *(None, 7),
        *(None, None, 8),
    ]
    assert unique_ids([claim(7, probability=0.5), claim(7, probability=0.9)]) == [None, 7]
    assert unique_ids([claim(7, weight=1.0, must_link=3), claim(7)]) == [7, None]


def test_preview_and_live_video_draw_an_id_once(world):
    for track, weight in ((1, 2.0), (2, 6.0)):
        tracklet = world.tracklet("x", "a", 0, track=track, weight=weight, person=7)
        world.gallery.write("tracklet", tracklet.key, tracklet)
    state = CameraState(None, TrackletBuilder("a", "run", "model", "avg"), world.gallery)
    drawn = []
    state.annotator = SimpleNamespace(add=lambda frame, boxes: drawn.extend(boxes))
    seen = [Observation(n, 0.0, np.array([200 * n, 100, 200 * n + 99, 300.0]), 0.9) for n in (1, 2)]
    picture = np.zeros((400, 720, 3), np.uint8)
    frame = SimpleNamespace(picture_rgb=picture, time=0.0, damaged=False)
    state.add(SimpleNamespace(frame=frame, step=TrackerStep(seen, [], []), new_view=False))
    assert [person for person, _ in drawn] == [None, 7]
    preview = read_picture(state.preview()).astype(int)
    assert np.abs(preview[200, 200] - UNNAMED).max() < 40
    assert preview[85:98, 200:215].max() < 40  # no label
    assert np.abs(preview[85:98, 400:415] - colour_of(7)).max(axis=2).min() < 40
