"""Results as plain values: what `--json`, `--csv` and the HTTP API give."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from urllib.parse import quote

from streamreid.api.lookup import Match
from streamreid.config import Config
from streamreid.core.times import iso
from streamreid.gallery.people import Person, Sighting
from streamreid.gallery.records import AuditEntry
from streamreid.gallery.watch_records import Watch

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
PERSON_COLUMNS = ("person", "cameras", "first_seen", "last_seen", "attributes", "held")
MATCH_COLUMNS = ("person", "probability", "camera", "start", "end", "playback")
ALERT_COLUMNS = (
    "id",
    "watch",
    "person",
    "camera",
    "time",
    "probability",
    "kind",
    "state",
    "problem",
)
AUDIT_COLUMNS = ("time", "user", "action", "detail")

Json = dict[str, Any]


def person_json(person: Person) -> Json:
    return {
        "person": person.id,
        "cameras": person.cameras,
        "first_seen": iso(person.first_seen),
        "last_seen": iso(person.last_seen),
        "attributes": person.attributes,
        "held": person.held,
    }


def sighting_json(sighting: Sighting, config: Config) -> Json:
    return {
        "camera": sighting.camera,
        "start": iso(sighting.start),
        "end": iso(sighting.end),
        "playback": playback_url(sighting, config),
        "thumbnail": sighting.thumbnail_key,
        "tracklets": sighting.tracklets,
        "confirmed": sighting.confirmed,
    }


def match_json(match: Match, config: Config) -> Json:
    return {
        "person": match.person.id,
        "probability": round(match.probability, 4),
        "calibration": "site" if match.site_calibrated else "shipped",
        "sightings": [sighting_json(sighting, config) for sighting in match.person.sightings],
    }


def match_rows(matches: Iterable[Json]) -> Iterator[Json]:
    """A row for each sighting."""
    return (match | sighting for match in matches for sighting in match["sightings"])


def watch_json(watch: Watch) -> Json:
    hours = watch.hours
    return {
        "name": watch.name,
        "pictures": watch.pictures,
        "person": watch.person,
        "attributes": watch.attributes,
        "cameras": watch.cameras,
        "hours": hours and f"{_clock(hours.start)}-{_clock(hours.end)} {hours.zone}",
        "threshold": watch.threshold,
        "created": iso(watch.created_at),
        "expires": watch.expires_at and iso(watch.expires_at),
        "note": watch.note,
    }


def audit_json(entry: AuditEntry) -> Json:
    return {
        "time": iso(entry.time),
        "user": entry.user,
        "action": entry.action,
        "detail": entry.detail,
    }


def playback_url(sighting: Sighting, config: Config) -> str | None:
    camera = config.cameras.get(sighting.camera)
    url = camera.playback if camera else None
    values = {
        "camera": sighting.camera,
        "start": str(int(sighting.start)),
        "end": str(int(sighting.end) + 1),
        "start_iso": iso(sighting.start),
        "end_iso": iso(sighting.end),
    }
    for name, value in values.items():
        url = url and url.replace(f"{{{name}}}", quote(value, safe=""))
    return url


def to_csv(columns: Sequence[str], rows: Iterable[Json]) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def cell(value: object) -> object:
        if isinstance(value, list | tuple):
            value = "; ".join(value)
        return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value

    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(columns)
    writer.writerows([cell(row[column]) for column in columns] for row in rows)
    return text.getvalue()


def _clock(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"
