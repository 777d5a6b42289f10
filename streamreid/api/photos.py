"""From the pictures that users have to crops of one person."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from streamreid.appearance.crops import cut
from streamreid.config import Config
from streamreid.core.arrays import Image, area
from streamreid.core.errors import InputError
from streamreid.core.scaling import fit
from streamreid.detection import Detector
from streamreid.models.detectors import open_detector
from streamreid.video.pictures import read_picture, to_jpeg

LONGEST_SIDE = 2000  # a larger JPEG is decoded at a fraction of its size
MIN_SCORE, FILLS_PICTURE = 0.35, 0.5
# Taller than a 3:2 photo and smaller than a phone's, or too narrow to be a whole picture.
CROP_SHAPE, CROP_HEIGHT, CROP_WIDTH = 1.55, 1100, 240

Picture = Path | str | bytes | Image


@dataclass(frozen=True, slots=True)
class Found:
    box_xyxy: tuple[float, ...]  # as shares of the upright picture's sides
    crop_rgb: Image

    def jpeg(self, size_hw: tuple[int, int]) -> bytes:
        """The crop at this size, good enough to search with."""
        return to_jpeg(fit(self.crop_rgb, size_hw), 95)


class PersonFinder:
    def __init__(self, config: Config) -> None:
        self._config = config

    def people_in(self, picture: Picture) -> list[Found]:
        """From left to right. A picture that is a crop already is its own one person."""
        rgb = _decoded(picture)
        (height, width), whole = rgb.shape[:2], [Found((0, 0, 1, 1), rgb)]
        if width <= CROP_WIDTH or CROP_SHAPE * width <= height <= CROP_HEIGHT:
            return whole
        # The detector is compiled for each size that it sees, and photos come in all sizes.
        side = max(height, width, self._config.detector_size)
        square = np.pad(rgb, ((0, side - height), (0, side - width), (0, 0)), constant_values=114)
        found = self._detector.detect([square])[0]
        boxes = np.minimum(found.boxes_xyxy[found.scores >= MIN_SCORE], (width, height) * 2)
        if (
            height > width
            and len(boxes) <= 1
            and not 0 < area(boxes).sum() < FILLS_PICTURE * height * width
        ):
            return whole
        return [
            Found(tuple((box / (width, height, width, height)).tolist()), cut(rgb, box))
            for box in boxes[np.argsort(boxes[:, 0] + boxes[:, 2])]
        ]

    def crop(self, picture: Picture, pick: int | None) -> Image:
        """`pick` counts from 1, and matters only where there are several people."""
        people = self.people_in(picture)
        name = picture if isinstance(picture, str | Path) else "the picture"
        if not people:
            raise InputError(f"{name}: found nobody in it; crop it to the person")
        if len(people) == 1:
            return people[0].crop_rgb
        if pick is None or not 1 <= pick <= len(people):
            places = (
                f"{number} at {(found.box_xyxy[0] + found.box_xyxy[2]) / 2:.0%}"
                for number, found in enumerate(people, 1)
            )
            raise InputError(
                f"{name}: shows {len(people)} people; choose with --pick N "
                f"(from the left: {', '.join(places)})"
            )
        return people[pick - 1].crop_rgb

    @cached_property
    def _detector(self) -> Detector:
        config = self._config
        return open_detector(config.detector, config.device, config.detector_size)


def _decoded(picture: Picture) -> Image:
    if isinstance(picture, np.ndarray):
        return picture
    return read_picture(picture if isinstance(picture, bytes) else Path(picture), LONGEST_SIDE)
