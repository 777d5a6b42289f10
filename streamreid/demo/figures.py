"""Walkers: two people cut from Ultralytics' sample picture, and dressed in any colours."""

from dataclasses import dataclass

import cv2
import numpy as np

from streamreid.core.arrays import Image
from streamreid.core.samples import sample_picture

Colour = tuple[int, int, int]

# x y x y ..., around each figure in bus.jpg; then the rows of its collar, hem and ankles.
OUTLINES = (
    "104 412 128 398 157 408 154 462 178 505 200 556 198 584 180 600 192 688 178 692 186 770 "
    "203 850 244 880 232 890 178 898 174 850 156 775 128 704 118 706 105 765 90 800 86 860 "
    "106 890 98 900 53 884 60 850 70 760 75 698 60 690 62 600 60 560 64 497 100 462",
    "264 415 285 406 304 416 304 475 330 490 343 545 337 565 322 567 338 690 338 722 300 765 "
    "282 780 298 815 282 822 292 855 266 857 256 840 246 760 243 702 226 697 240 605 "
    "236 510 272 472",
)
SEAMS = ((474, 696, 852), (482, 690, 815))


@dataclass(frozen=True, slots=True)
class Outfit:
    name: str
    top: Colour
    bottoms: Colour
    figure: int = 0


def sprite(outfit: Outfit) -> Image:
    """(H, W, 4) RGBA."""
    picture = sample_picture("bus.jpg").astype(np.float32)
    outline = np.array(OUTLINES[outfit.figure].split(), np.int32).reshape(-1, 2)
    mask = cv2.fillPoly(np.zeros(picture.shape[:2], np.uint8), [outline], (255,))
    collar, hem, ankles = SEAMS[outfit.figure]
    for rows, colour in ((slice(collar, hem), outfit.top), (slice(hem, ankles), outfit.bottoms)):
        light = picture[rows].mean(axis=2) + 25
        shading = (light / np.median(light[mask[rows] > 0])) ** 0.8
        picture[rows] = np.minimum(shading, 1.35)[..., None] * colour
    left, top, width, height = cv2.boundingRect(outline)
    whole = np.dstack([np.clip(picture, 0, 255).astype(np.uint8), mask])
    return whole[top : top + height, left : left + width]
