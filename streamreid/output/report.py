"""One self-contained HTML page of people and their paths."""

import base64
from collections.abc import Iterable
from pathlib import Path

from jinja2 import Environment, PackageLoader

from streamreid.core.files import make_private
from streamreid.core.times import readable
from streamreid.core.vocabulary import in_words
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.people import describe_person
from streamreid.output.annotate import colour_of

MAX_THUMBNAILS = 12


def write_report(
    path: Path, gallery: Gallery, person_ids: Iterable[int], cameras: list[str]
) -> None:
    people = sorted(
        (describe_person(gallery, person) for person in person_ids), key=lambda p: p.first_seen
    )
    keys = [s.thumbnail_key for person in people for s in person.sightings[-MAX_THUMBNAILS:]]
    jpegs = zip(keys, gallery.store.blobs(keys), strict=True)
    start = min((person.first_seen for person in people), default=0.0)
    end = max((person.last_seen for person in people), default=0.0)
    pages = Environment(
        loader=PackageLoader("streamreid.output", "."), autoescape=True, trim_blocks=True
    )
    pages.filters.update(readable=readable, in_words=in_words, colour=colour_of, clock=_clock)
    page = pages.get_template("report.html").render(
        people=people,
        cameras=cameras,
        thumbnails={key: base64.b64encode(jpeg).decode() for key, jpeg in jpegs if jpeg},
        start=start,
        span=max(end - start, 1.0),
    )
    make_private(path).write_text(page, encoding="utf-8")


def _clock(seconds: float) -> str:
    minutes, second = divmod(round(seconds), 60)
    return (
        f"{minutes // 60}:{minutes % 60:02}:{second:02}"
        if minutes >= 60
        else f"{minutes}:{second:02}"
    )
