"""Which looks get an identity, and what a tracklet makes of them."""

import numpy as np
import pytest

from streamreid.appearance.encoder import Encoder
from streamreid.appearance.sampling import IdentitySampler
from streamreid.core.observations import CropFeatures, Observation, TrackerStep, TrackSplit
from streamreid.tracking.tracklets import TrackletBuilder

PEOPLE = np.eye(4, dtype=np.float32)
EVERY_S = 0.5


def step(number, quality=0.9, who=0, track=1, splits=()):
    """The crop's grey level says who it shows."""
    crop = np.full((16, 8, 3), who, np.uint8)
    look = CropFeatures(PEOPLE[3], np.zeros(2), quality, crop, source_rgb=crop)
    box = np.array([0.0, 0, 8, 16]) + number
    seen = Observation(track, number * EVERY_S, box, 0.9, look)
    return TrackerStep([seen], list(splits), [split.old for split in splits])


def sampled(steps):
    sampler = IdentitySampler(lambda crop, mirrored: PEOPLE[crop[0, 0, 0]])
    return [sampler.update(each) for each in steps]


def identified(steps):
    return [n for n, each in enumerate(sampled(steps)) if each.seen[0].look.identity is not None]


def descriptors(steps):
    builder = TrackletBuilder("camera", "run", "space", "avg")
    for each in steps:
        builder.add(each)
    return {u.tracklet.track: u.tracklet.descriptor for u in builder.flush((100, 100))}


def test_first_look_and_first_clear_look_are_identified_at_once():
    assert identified([step(0, 0.1), step(1, 0.8), step(2, 0.8)]) == [0, 1]


def test_long_track_gets_several_good_views_but_few():
    chosen = identified([step(n, 0.2 if n % 2 else 0.9) for n in range(120)])
    assert 5 <= len(chosen) <= 12
    assert chosen[-1] > 90
    assert not [number for number in chosen if number % 2]


def test_full_size_crops_go_no_further():
    assert [s.seen[0].look.source_rgb for s in sampled([step(0), step(1)])] == [None, None]


def test_descriptor_is_the_identity_and_half_of_the_appearance():
    expected = np.r_[PEOPLE[0], 0.5 * PEOPLE[3]] / 1.25**0.5
    assert descriptors(sampled(map(step, range(9))))[1] == pytest.approx(expected, abs=1e-3)
    assert descriptors(map(step, range(9)))[1] == pytest.approx(PEOPLE[3], abs=1e-3)


@pytest.mark.parametrize("before", [4, 900])
def test_each_part_of_a_split_has_its_own_identity(before):
    cut = TrackSplit(1, 2, before * EVERY_S)
    steps = [*map(step, range(before)), step(before, who=1), step(before + 1, who=1, splits=[cut])]
    parts = descriptors(sampled(steps))
    assert parts[1][:2] == pytest.approx([0.894, 0], abs=1e-2)
    assert parts[2][:2] == pytest.approx([0, 0.894], abs=1e-2)


def test_track_cut_at_a_close_call_is_identified_at_its_next_look():
    cut = TrackSplit(1, 2, EVERY_S)
    steps = [step(0), step(1, track=2, splits=[cut]), step(2, who=1, track=2)]
    assert descriptors(sampled(steps))[2][:2] == pytest.approx([0, 0.894], abs=1e-2)


@pytest.mark.parametrize(("identity", "size"), [(False, 256), (True, 512)])
def test_open_tracklet_changes_to_a_model_with_or_without_identities(identity, size):
    builder = TrackletBuilder("camera", "run", "space", "avg")
    for each in sampled(map(step, range(30))):
        builder.add(each)
    builder.change_space("other", Encoder(identity=Encoder() if identity else None))
    (update,) = builder.flush((100, 100))
    assert (update.tracklet.space, len(update.tracklet.descriptor)) == ("other", size)
    assert update.tracklet.weight > 3
