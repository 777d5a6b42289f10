"""Still pictures, as people have them."""

import io
import math
import re
from pathlib import Path

import cv2
import numpy as np
from PIL import Image as Pillow
from PIL import ImageOps

from streamreid.core.arrays import Image
from streamreid.core.errors import InputError

SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff")
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF")
MAX_PIXELS = 80_000_000


def list_pictures(folder: Path) -> list[Path]:
    """The pictures in a folder, with 2.jpg before 10.jpg."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    paths = [p for p in folder.iterdir() if p.suffix.lower() in SUFFIXES and p.name[0] != "."]
    if not paths:
        raise InputError(f"{folder}: holds no pictures ({', '.join(SUFFIXES)})")
    return sorted(paths, key=lambda p: (re.sub(r"\d+", lambda n: n[0].zfill(20), p.name), p.name))


def read_picture(source: Path | bytes, longest_side: int | None = None) -> Image:
    """Return upright RGB. Transparent parts become grey, whatever colour is hidden under them."""
    path, file = (source, source) if isinstance(source, Path) else ("picture", io.BytesIO(source))
    try:
        with Pillow.open(file, formats=FORMATS) as opened:
            if opened.width * opened.height > MAX_PIXELS:
                raise Pillow.DecompressionBombError
            if longest_side and opened.format in (
                "JPEG",
                "MPO",
            ):  # decodes at a fraction of the cost
                share = longest_side / max(opened.size)
                opened.draft(
                    None, (math.ceil(opened.width * share), math.ceil(opened.height * share))
                )
            picture = ImageOps.exif_transpose(opened)
    except FileNotFoundError as error:
        raise InputError(f"{path}: no such file") from error
    except Pillow.DecompressionBombError:
        raise InputError(f"{path}: has more than {MAX_PIXELS // 10**6} million pixels") from None
    # Once imported, Ultralytics makes Pillow look for a HEIC plug-in whenever a file fails.
    except (OSError, ImportError, SyntaxError, ValueError) as error:
        raise InputError(f"{path}: expected a readable JPEG, PNG, WebP, BMP or TIFF") from error
    if picture.mode.startswith("I;16"):
        picture = Pillow.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    if picture.has_transparency_data:
        grey = Pillow.new("RGBA", picture.size, "grey")
        picture = Pillow.alpha_composite(grey, picture.convert("RGBA"))
    return np.asarray(picture.convert("RGB"))


def to_jpeg(picture_rgb: Image, quality: int = 85) -> bytes:
    picture_bgr = cv2.cvtColor(picture_rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", picture_bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
