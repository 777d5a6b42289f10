"""Evidence from where someone vanished in a camera, and where someone then appeared."""

import math

from streamreid.gallery.records import Tracklet
from streamreid.gallery.settings import LinkSettings

CONTINUITY_S = 8.0  # after this, a person could be anywhere in the picture
PROMPT_S = 1.0
STRIDE_S = 0.7  # speed is measured over this long
SPEED_SPREAD = 0.3  # heights a second, between one person's speeds before and after a short gap
TURNS = 0.08  # the share of people who change course unseen
EDGE = 0.015  # in heights of the picture


def continuity(earlier: Tracklet, later: Tracklet, settings: LinkSettings) -> float:
    """Log likelihood ratio that someone who vanished in a camera is who then appeared in it."""
    gap_s = max(later.start - earlier.end, 0.0)
    (_, left, top, right, bottom) = earlier.path[-1].tolist()
    (_, new_left, new_top, new_right, new_bottom) = later.path[0].tolist()
    height = max(bottom - top, new_bottom - new_top, 1e-3)
    sideways = (new_left + new_right - left - right) / 2 / height
    # An occlusion cuts one end of a box, so the end that moved less tells the truth.
    upward = min(abs(new_top - top), abs(new_bottom - bottom)) / height
    spread = 0.15 + settings.walk_spread * gap_s
    room = max(later.aspect / height, 1.0)
    near = math.exp(-((sideways / spread) ** 2) / 2 - (3 * upward / spread) ** 2 / 2)
    inside = min(left, new_left) > EDGE and max(right, new_right) < later.aspect - EDGE
    # A stranger seldom turns up at the very moment, or in the middle of the picture.
    unlikely = settings.hidden_bonus * inside + settings.prompt_bonus * math.exp(-gap_s / PROMPT_S)
    heading = _heading(earlier, later, height) ** math.exp(-gap_s / CONTINUITY_S * 2)
    ratio = 0.03 + near * heading * max(room / (2.5 * spread), 1.0) * math.exp(unlikely)
    return math.log(ratio) * (1 - gap_s / CONTINUITY_S)


def _heading(earlier: Tracklet, later: Tracklet, height: float) -> float:
    """Likelihood ratio of their sideways speeds. It tells apart look-alikes whose paths cross."""
    before = _speed(earlier.path[:-6:-1].tolist())
    after = _speed(later.path[:5].tolist())
    if before is None or after is None:
        return 1.0
    change = (after - before) / height / SPEED_SPREAD
    return TURNS + 2 * (1 - TURNS) * math.exp(-(change**2) / 2)


def _speed(path: list[list[float]]) -> float | None:
    """Sideways, over the first stride of a path, which may run backwards in time."""
    time, left, _, right, _ = path[0]
    for other_time, other_left, _, other_right, _ in path:
        if abs(other_time - time) >= STRIDE_S:
            return (other_left + other_right - left - right) / 2 / (other_time - time)
    return None
