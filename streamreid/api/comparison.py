"""Whether two pictures show one person."""

from dataclasses import dataclass

import numpy as np

from streamreid.api.photos import Picture
from streamreid.api.session import Session
from streamreid.config import Config
from streamreid.core.arrays import sigmoid
from streamreid.core.calibration import Calibration

# Two pictures have no camera's centre to lose, so strangers' cosines are well above zero. Measured
# on 3DPeS, as are the other two: what single crops keep of a tracklet's cosine, and their spread.
STRANGERS_COSINE = 0.2
SINGLE_CROP_SHARE = 0.8
WIDER_SPREAD = 1.3


@dataclass(frozen=True, slots=True)
class Comparison:
    """What `compare` gives."""

    probability: float  # that they show one person, if that was as likely as not beforehand
    cosine: float
    model: str


def compare(
    first: Picture,
    second: Picture,
    config: Config | None = None,
    *,
    picks: tuple[int | None, int | None] = (None, None),
) -> Comparison:
    """Compare two crops or photos with the gallery's model. `picks` are each one's `pick`."""
    with Session(config) as session:
        pictures = zip((first, second), picks, strict=True)
        crops = [session.shared.finder.crop(picture, pick) for picture, pick in pictures]
        with session.reading():
            encoder, space = session.shared.encoder()
            model = session.shared.models.current.choice.model
    one, other = encoder.encode(crops)[0]
    cosine = float(one @ other)
    return Comparison(probability_of(cosine, space.calibration), cosine, model)


def probability_of(cosine: float, calibration: Calibration) -> float:
    """That two crops with this cosine, before any centring, show one person."""
    same = STRANGERS_COSINE + (1 - STRANGERS_COSINE) * SINGLE_CROP_SHARE * calibration.same_mean
    uncentred = Calibration(same, STRANGERS_COSINE, WIDER_SPREAD * calibration.deviation)
    return float(sigmoid(uncentred.log_ratio(np.array(cosine), same)))
