"""Commands that ask the gallery."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import streamreid
from streamreid.cli.options import (
    AsJson,
    Cameras,
    ConfigFile,
    DataDir,
    Device,
    ModelFile,
    Redis,
    Since,
    Until,
    settings,
)
from streamreid.cli.terminal import messages, print_json, print_table
from streamreid.times import iso, parse_past, readable
from streamreid.vocabulary import in_words

if TYPE_CHECKING:
    from streamreid.gallery.people import Person

LIKELY = 0.5
SIGHTINGS_SHOWN = 6


def people(
    camera: Cameras = None,
    since: Since = None,
    until: Until = None,
    config: ConfigFile = None,
    data_dir: DataDir = None,
    redis: Redis = None,
    as_json: AsJson = False,
) -> None:
    """List the people in the gallery."""
    with streamreid.Lookup(settings(config, data_dir=data_dir, redis=redis)) as lookup:
        found = lookup.people(**_filters(camera, since, until))
    if as_json:
        print_json(
            {
                "person": p.id,
                "cameras": p.cameras,
                "first_seen": iso(p.first_seen),
                "last_seen": iso(p.last_seen),
                "attributes": p.attributes,
            }
            for p in found
        )
    elif found:
        rows = [
            (p.id, ", ".join(p.cameras), readable(p.first_seen), readable(p.last_seen), _looks(p))
            for p in found
        ]
        print_table(("person", "cameras", "first seen", "last seen", "looks (estimated)"), rows)
    else:
        messages.print("Nobody has been seen.")


def search(
    images: Annotated[
        list[Path] | None, Argument(metavar="[IMAGE]...", help="Crops of one person.")
    ] = None,
    person: Annotated[
        int | None, Option(metavar="ID", help="This person, and those who look like them.")
    ] = None,
    attributes: Annotated[str, Option(metavar="A,B", help='For example "red top, backpack".')] = "",
    camera: Cameras = None,
    since: Since = None,
    until: Until = None,
    limit: Annotated[int, Option(min=1, metavar="N", help="How many people to show.")] = 10,
    model: ModelFile = None,
    device: Device = None,
    config: ConfigFile = None,
    data_dir: DataDir = None,
    redis: Redis = None,
    as_json: AsJson = False,
) -> None:
    """Find a person, and see where they went."""
    wanted = [word for word in attributes.split(",") if word.strip()]
    with streamreid.Lookup(
        settings(config, data_dir=data_dir, redis=redis, model=model, device=device)
    ) as lookup:
        matches = lookup.search(
            images or [],
            person=person,
            attributes=wanted,
            limit=limit,
            **_filters(camera, since, until),
        )
    if as_json:
        print_json(
            {
                "person": match.person.id,
                "probability": round(match.probability, 4),
                "calibration": "site" if match.site_calibrated else "shipped",
                "sightings": [
                    {"camera": s.camera, "start": iso(s.start), "end": iso(s.end)}
                    for s in match.person.sightings
                ],
            }
            for match in matches
        )
        return
    if not matches or matches[0].probability < LIKELY:
        messages.print("Nobody is a likely match." + " These come closest:" * bool(matches))
    if matches:
        print_table(
            ("person", "probability", "camera", "from", "for"),
            [row for m in matches for row in _rows(m.person, m.probability)],
        )
        if not matches[0].site_calibrated and (images or person):
            messages.print(
                "Probabilities use the shipped calibration until the site has given evidence."
            )


def cameras(
    config: ConfigFile = None,
    data_dir: DataDir = None,
    redis: Redis = None,
    as_json: AsJson = False,
) -> None:
    """Show what has been learned about the cameras."""
    from streamreid.gallery.facts import describe_site

    with streamreid.Lookup(settings(config, data_dir=data_dir, redis=redis)) as lookup:
        facts = [fact for site in lookup.sites() for fact in describe_site(site)]
    if as_json:
        print_json({"kind": f.kind, "cameras": f.cameras, **f.values} for f in facts)
    elif facts:
        print_table(
            ("learned", "cameras", "what"), [(f.kind, ", ".join(f.cameras), f.text) for f in facts]
        )
    else:
        messages.print("No camera has run yet.")


def _rows(person: "Person", probability: float) -> list[tuple[object, ...]]:
    latest = person.sightings[-SIGHTINGS_SHOWN if probability >= LIKELY else -1 :]
    rows: list[tuple[object, ...]] = [
        (s.camera, readable(s.start), f"{s.end - s.start:.0f} s") for s in latest
    ]
    if earlier := len(person.sightings) - len(latest):
        rows.append((f"and {earlier} earlier", "", ""))
    return [(person.id, f"{probability:.2f}", *rows[0]), *(("", "", *row) for row in rows[1:])]


def _looks(person: "Person") -> str:
    return ", ".join(in_words(person.attributes)[:6])


def _filters(cameras: list[str] | None, since: str | None, until: str | None) -> dict[str, Any]:
    filters: dict[str, Any] = {"cameras": cameras or []}
    for name, text in (("since", since), ("until", until)):
        try:
            filters |= {} if text is None else {name: parse_past(text, time.time())}
        except ValueError as error:
            raise streamreid.InputError(f"--{name} {text}: {error}") from None
    return filters
