"""Evidence from where someone vanished in a camera, and where someone then appeared."""

import math

from streamreid.gallery.records import Tracklet
from streamreid.gallery.settings import LinkSettings

CONTINUITY_S = 8.0  # after this, a person could be anywhere in the picture
PROMPT_S = 1.0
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
    ratio = 0.03 + near * max(room / (2.5 * spread), 1.0) * math.exp(unlikely)
    return math.log(ratio) * (1 - gap_s / CONTINUITY_S)
