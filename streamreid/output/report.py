"""Self-contained HTML pages: people and their paths, and people who may be one."""

import base64
from collections.abc import Iterable
from pathlib import Path

from jinja2 import Environment, PackageLoader

from streamreid.core.files import make_private
from streamreid.core.times import readable
from streamreid.core.vocabulary import in_words
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.people import describe_person
from streamreid.gallery.suggestions import Suggestion
from streamreid.output.annotate import colour_of

MAX_THUMBNAILS = 12


def write_report(
    path: Path, gallery: Gallery, person_ids: Iterable[int], cameras: list[str]
) -> None:
    """The people in the order in which they came, each with their sightings."""
    people = sorted(
        (describe_person(gallery, person) for person in person_ids), key=lambda p: p.first_seen
    )
    keys = [s.thumbnail_key for person in people for s in person.sightings[-MAX_THUMBNAILS:]]
    start = min((person.first_seen for person in people), default=0.0)
    end = max((person.last_seen for person in people), default=0.0)
    values = {"people": people, "cameras": cameras, "start": start, "span": max(end - start, 1.0)}
    _write(path, "report.html", thumbnails=_thumbnails(gallery, keys), **values)


def write_suggestions(path: Path, gallery: Gallery, suggestions: Iterable[Suggestion]) -> None:
    """Each pair side by side, starting with the sightings that the linker compared."""
    pairs = []
    keys = []
    for suggestion in suggestions:
        sides = []
        for person, compared in zip(suggestion.people, suggestion.sightings, strict=True):
            shown = list(dict.fromkeys([compared, *reversed(person.sightings)]))[:MAX_THUMBNAILS]
            sides.append((person, shown))
            keys += [sighting.thumbnail_key for sighting in shown]
        pairs.append((suggestion.probability, sides))
    _write(path, "suggestions.html", pairs=pairs, thumbnails=_thumbnails(gallery, keys))


def _thumbnails(gallery: Gallery, keys: list[str]) -> dict[str, str]:
    jpegs = zip(keys, gallery.store.blobs(keys), strict=True)
    return {key: base64.b64encode(jpeg).decode() for key, jpeg in jpegs if jpeg}


def _write(path: Path, template: str, **values: object) -> None:
    pages = Environment(
        loader=PackageLoader("streamreid.output", "."), autoescape=True, trim_blocks=True
    )
    pages.filters.update(
        readable=readable, in_words=in_words, colour=colour_of, clock=_clock, percent=_percent
    )
    make_private(path).write_text(pages.get_template(template).render(values), encoding="utf-8")


def _percent(probability: float) -> str:
    return f"{min(probability, 0.99):.0%}"


def _clock(seconds: float) -> str:
    minutes, second = divmod(round(seconds), 60)
    return (
        f"{minutes // 60}:{minutes % 60:02}:{second:02}"
        if minutes >= 60
        else f"{minutes}:{second:02}"
    )
