"""A harvest, read from the gallery or from a folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from streamreid.core.arrays import Image
from streamreid.core.errors import InputError
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.records import decode, harvest_key
from streamreid.video.pictures import read_picture

INDEX_FILE = "tracklets.jsonl"
BLOBS_AT_ONCE = 200


@dataclass(frozen=True, slots=True)
class Harvested:
    """One tracklet. Those that share a camera and a moment were on screen together."""

    name: str
    camera: str
    start: float
    end: float
    pictures: Sequence[bytes | Path]  # in time order
    person: int | None = None  # the linker's opinion
    must_link: int = 0  # these two are an operator's word, as in the gallery
    cannot_link: tuple[int, ...] = ()
    clock: int = 0

    def crops(self) -> list[Image]:
        """Its pictures, decoded as RGB."""
        return [read_picture(picture) for picture in self.pictures]


@dataclass(frozen=True, slots=True)
class CameraHarvest:
    """How much has been harvested from one camera."""

    camera: str
    tracklets: int
    megabytes: float


class Line(msgspec.Struct, omit_defaults=True):
    """A line of a folder's index."""

    tracklet: str | int
    camera: str | int
    start: float
    end: float
    images: list[str]
    person: int | None = None
    must_link: int = msgspec.field(default=0, name="bond")
    cannot_link: tuple[int, ...] = msgspec.field(default=(), name="rifts")


def harvest_sizes(gallery: Gallery) -> list[CameraHarvest]:
    """By camera, in order of their names."""
    sizes: dict[str, list[int]] = {}
    for tracklet in gallery.tracklets.values():
        if tracklet.harvested_bytes:
            sizes.setdefault(tracklet.camera, []).append(tracklet.harvested_bytes)
    return [
        CameraHarvest(c, len(own), round(sum(own) / 1e6, 2)) for c, own in sorted(sizes.items())
    ]


def from_gallery(gallery: Gallery, latest: int | None = None) -> list[Harvested]:
    """All harvested tracklets in time order, or only so many of the latest."""
    tracklets = [t for t in gallery.tracklets.values() if t.harvested_bytes]
    tracklets = sorted(tracklets, key=lambda t: (t.start, t.key))[-(latest or 0) :]
    harvest = []
    for first in range(0, len(tracklets), BLOBS_AT_ONCE):
        some = tracklets[first : first + BLOBS_AT_ONCE]
        blobs = gallery.store.blobs([harvest_key(t.key) for t in some])
        harvest += [
            Harvested(
                t.key,
                t.camera,
                t.start,
                t.end,
                decode(blob, list[bytes]),
                t.person,
                t.must_link,
                t.cannot_link,
                t.clock,
            )
            for t, blob in zip(some, blobs, strict=True)
            if blob
        ]
    return harvest


def from_folder(folder: Path) -> list[Harvested]:
    """The tracklets of an export, in time order."""
    path = folder / INDEX_FILE
    try:
        texts = path.read_text("utf-8-sig").split("\n")
    except (OSError, UnicodeError):
        raise InputError(f"{folder}: expected a harvest, with {INDEX_FILE} in UTF-8") from None
    harvest = []
    for number, text in enumerate(texts, 1):
        try:
            line = msgspec.json.decode(text, type=Line) if text.strip() else None
        except msgspec.DecodeError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
        if line and line.images:
            harvest.append(
                Harvested(
                    str(line.tracklet),
                    str(line.camera),
                    line.start,
                    line.end,
                    [folder / image for image in line.images],
                    line.person,
                    line.must_link,
                    line.cannot_link,
                )
            )
    return sorted(harvest, key=lambda tracklet: (tracklet.start, tracklet.name))
