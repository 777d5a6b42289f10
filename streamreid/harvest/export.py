"""Writing a harvest out: as a data set, or as one picture."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

import msgspec
from PIL import Image as Pillow
from PIL import ImageDraw

from streamreid.core.errors import InputError
from streamreid.core.files import make_private
from streamreid.core.scaling import fit
from streamreid.core.times import readable
from streamreid.harvest.collection import INDEX_FILE, Harvested, Line

Layout = Literal["tracklets", "market", "mars"]
SHEET_TRACKLETS = 48
SHEET_COLUMNS = 3
SHEET_CROPS = 8
CELL_HW = (96, 48)
CAPTION_PX = 18
GAP_PX = 12


def export(harvest: Sequence[Harvested], folder: Path, layout: Layout) -> int:
    """Returns how many crops were written."""
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder}: is not empty")
    folder.mkdir(0o700, parents=True, exist_ok=True)
    lines = []
    for tracklet, names in zip(harvest, _file_names(harvest, layout), strict=True):
        for name, picture in zip(names, tracklet.pictures, strict=True):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            jpeg = picture if isinstance(picture, bytes) else picture.read_bytes()
            make_private(folder / name).write_bytes(jpeg)
        t = tracklet
        lines.append(
            Line(t.name, t.camera, t.start, t.end, names, t.person, t.must_link, t.cannot_link)
        )
    make_private(folder / INDEX_FILE).write_bytes(msgspec.json.Encoder().encode_lines(lines))
    return sum(len(line.images) for line in lines)


def _file_names(harvest: Sequence[Harvested], layout: Layout) -> Iterator[list[str]]:
    """People are the linker's, numbered from 1; a tracklet that has none is its own person."""
    people: dict[object, int] = {}
    cameras = sorted({tracklet.camera for tracklet in harvest})
    for number, tracklet in enumerate(harvest, 1):
        person = people.setdefault(tracklet.person or tracklet.name, len(people) + 1)
        camera = cameras.index(tracklet.camera) + 1
        pattern = {
            "tracklets": f"t{number:05}/{{:02}}.jpg",
            "market": f"bounding_box_train/{person:04}_c{camera}s1_{number:06}_{{:02}}.jpg",
            "mars": f"bbox_train/{person:04}/{person:04}C{camera}T{number:04}F{{:03}}.jpg",
        }[layout]
        yield [pattern.format(index + 1) for index in range(len(tracklet.pictures))]


def contact_sheet(harvest: Sequence[Harvested]) -> Pillow.Image:
    """A strip of crops for each of an even sample of the tracklets."""
    shown = harvest[:: (len(harvest) - 1) // SHEET_TRACKLETS + 1]
    width = SHEET_CROPS * CELL_HW[1] + GAP_PX
    height = CELL_HW[0] + CAPTION_PX + GAP_PX
    rows = (len(shown) - 1) // SHEET_COLUMNS + 1
    sheet = Pillow.new("RGB", (SHEET_COLUMNS * width + GAP_PX, rows * height + GAP_PX), "white")
    pen = ImageDraw.Draw(sheet)
    for index, tracklet in enumerate(shown):
        row, column = divmod(index, SHEET_COLUMNS)
        left = GAP_PX + column * width
        top = GAP_PX + row * height
        crops = tracklet.crops()
        caption = f"{tracklet.camera[:20]}, {readable(tracklet.start)}, {len(crops)} crops"
        pen.text((left, top), caption, "black", font_size=13)
        for place, crop in enumerate(crops[:: (len(crops) - 1) // SHEET_CROPS + 1]):
            corner = left + place * CELL_HW[1], top + CAPTION_PX
            sheet.paste(Pillow.fromarray(fit(crop, CELL_HW)), corner)
    return sheet
