"""What other cameras would do to a crop: framing, tint, exposure, blur and things in the way."""

import cv2
import numpy as np
from numpy.random import Generator

from streamreid.core.arrays import Image, Ints

LEVELS = np.linspace(0, 1, 256, dtype=np.float32)[:, None]
CHANNEL_SWAPS = ((0, 2, 1), (1, 0, 2), (1, 2, 0), (2, 0, 1), (2, 1, 0))


def augment(crops_rgb: Image, size_hw: tuple[int, int], colour: float, random: Generator) -> Image:
    """Return varied (N, H, W, 3) copies; `colour` scales how far light and tint may move."""
    varied = np.empty((len(crops_rgb), *size_hw, 3), np.uint8)
    for out, crop in zip(varied, crops_rgb, strict=True):
        if random.random() < 0.7:
            crop = _relight(crop, colour, random)
        if random.random() < 0.25:
            crop = _blur(crop, random)
        if random.random() < 0.35:
            crop = _cover(crop, crops_rgb[random.integers(len(crops_rgb))], random)
        out[:] = _reframe(crop, size_hw, random)
    return varied


def from_the_waist_up(crops_rgb: Image, share: float, random: Generator) -> Image:
    """Cut this share of the crops off at the legs, as a near camera or a counter does."""
    cut = crops_rgb.copy()
    height, width = crops_rgb.shape[1:3]
    for row in np.flatnonzero(random.random(len(cut)) < share):
        bottom = round(height * random.uniform(0.42, 0.75))
        margin = round(width * random.uniform(0, 0.12))
        cut[row] = cv2.resize(crops_rgb[row, :bottom, margin : width - margin], (width, height))
    return cut


def trim_sides(crops_rgb: Image, share: float, random: Generator) -> Image:
    """Cut about this share of the width from each side, for a set whose boxes are loose."""
    if not share:
        return crops_rgb
    height, width = crops_rgb.shape[1:3]
    margins = (width * share * random.uniform(0.6, 1.2, len(crops_rgb))).astype(int)
    return np.stack(
        [
            cv2.resize(crop[:, margin : width - margin], (width, height))
            for crop, margin in zip(crops_rgb, margins, strict=True)
        ]
    )


def degrade(crops_rgb: Image, share: float, random: Generator) -> Image:
    """Light this share of the crops unevenly, and give as many the faults of a cheap camera."""
    worse = crops_rgb.copy()
    for fault in (_shade, _compress):
        for row in np.flatnonzero(random.random(len(worse)) < share):
            worse[row] = fault(worse[row], random)
    return worse


def recolour(crops_rgb: Image, people: Ints) -> Image:
    """Swap the colour channels, in one way for each person, which makes someone new of them."""
    orders = np.array(CHANNEL_SWAPS)[people % len(CHANNEL_SWAPS)]
    return np.stack([crop[..., order] for crop, order in zip(crops_rgb, orders, strict=True)])


def _relight(crop: Image, strength: float, random: Generator) -> Image:
    gain = np.exp(strength * (random.normal(0, 0.16) + random.normal(0, 0.05, 3)))
    gamma = np.exp(strength * random.normal(0, 0.2))
    haze = strength * random.uniform(-0.04, 0.1)
    table = np.clip((haze + (1 - haze) * LEVELS**gamma) * gain * 255, 0, 255).astype(np.uint8)
    saturation = np.exp(strength * random.normal(-0.05, 0.22))
    mix = saturation * np.eye(3) + (1 - saturation) / 3
    return cv2.transform(cv2.LUT(crop, table[None]), mix)


def _shade(crop: Image, random: Generator) -> Image:
    """Uneven light, as from a low sun or a lamp overhead."""
    gains = np.exp(random.normal(0, 0.3, (3, 2, 1))).astype(np.float32)
    smooth = cv2.resize(gains, crop.shape[1::-1])
    return cv2.multiply(crop, cv2.merge([smooth] * 3), dtype=cv2.CV_8U)


def _compress(crop: Image, random: Generator) -> Image:
    """The grain and the blocks of a cheap camera."""
    grain = random.standard_normal(crop.shape, np.float32) * random.uniform(0, 8)
    noisy = cv2.add(crop, grain, dtype=cv2.CV_8U)
    quality = (cv2.IMWRITE_JPEG_QUALITY, int(random.integers(20, 70)))
    return np.asarray(cv2.imdecode(cv2.imencode(".jpg", noisy, quality)[1], cv2.IMREAD_COLOR))


def _blur(crop: Image, random: Generator) -> Image:
    scale = random.uniform(0.35, 0.8)
    small = cv2.resize(crop, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return cv2.resize(small, crop.shape[1::-1])


def _cover(crop: Image, other: Image, random: Generator) -> Image:
    """Hide a patch behind a piece of another picture, as a passer-by or a railing would."""
    size = np.array(crop.shape[:2])
    height, width = (size * random.uniform((0.15, 0.25), (0.5, 0.7))).astype(int)
    (top, left), (row, column) = random.integers(0, size - (height, width) + 1, (2, 2))
    covered = crop.copy()
    covered[top : top + height, left : left + width] = other[row:, column:][:height, :width]
    return covered


def _reframe(crop: Image, size_hw: tuple[int, int], random: Generator) -> Image:
    source = np.array(crop.shape[1::-1])
    target = np.array(size_hw[::-1])
    scale = target / source * np.exp(random.normal(0, 0.06) + random.normal(0, (0.07, 0.02)))
    scale[0] *= random.choice((-1, 1))
    shift = (target - 1) / 2 - scale * (source - 1) / 2 + target * random.normal(0, (0.05, 0.03))
    shear = random.normal(0, 0.03)
    matrix = np.array(
        [[scale[0], shear, shift[0] - shear * source[1] / 2], [0, scale[1], shift[1]]]
    )
    return cv2.warpAffine(crop, matrix, size_hw[::-1], borderMode=cv2.BORDER_REPLICATE)
