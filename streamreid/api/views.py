"""Results as plain values: what `--json`, `--csv` and the HTTP API give."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from urllib.parse import quote

from streamreid.alerts import events
from streamreid.api.lookup import Match
from streamreid.config import Config
from streamreid.core.times import iso
from streamreid.gallery.people import Person, Sighting
from streamreid.gallery.records import AuditEntry
from streamreid.gallery.suggestions import Suggestion
from streamreid.gallery.watch_records import Watch

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
PERSON_COLUMNS = ("person", "cameras", "first_seen", "last_seen", "attributes", "held")
MATCH_COLUMNS = (
    "person",
    "probability",
    "camera",
    "start",
    "end",
    "playback",
    "sighting_probability",
)
SUGGESTION_COLUMNS = (
    "person",
    "other",
    "probability",
    "camera",
    "start",
    "other_camera",
    "other_start",
)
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

alert_json = events.alert_json  # the same fields as in an event


def person_json(person: Person) -> Json:
    """A person, without their sightings."""
    return {
        "person": person.id,
        "cameras": person.cameras,
        "first_seen": iso(person.first_seen),
        "last_seen": iso(person.last_seen),
        "attributes": person.attributes,
        "held": person.held,
    }


def sighting_json(sighting: Sighting, config: Config) -> Json:
    """`probability` is that the sighting shows its person."""
    return {
        "camera": sighting.camera,
        "start": iso(sighting.start),
        "end": iso(sighting.end),
        "playback": playback_url(sighting, config),
        "thumbnail": sighting.thumbnail_key,
        "tracklets": sighting.tracklets,
        "confirmed": sighting.confirmed,
        "probability": sighting.probability and round(sighting.probability, 4),
    }


def match_json(match: Match, config: Config) -> Json:
    """`probability` is that the person is the one who was looked for."""
    return {
        "person": match.person.id,
        "probability": round(match.probability, 4),
        "calibration": "site" if match.site_calibrated else "shipped",
        "sightings": [sighting_json(sighting, config) for sighting in match.person.sightings],
    }


def match_rows(matches: Iterable[Json]) -> Iterator[Json]:
    """A row for each sighting. `probability` is the match's."""
    for match in matches:
        for sighting in match["sightings"]:
            yield sighting | match | {"sighting_probability": sighting["probability"]}


def suggestion_json(suggestion: Suggestion, config: Config) -> Json:
    """`sightings` holds the one of `person` and the one of `other` that were compared."""
    return {
        "person": suggestion.people[0].id,
        "other": suggestion.people[1].id,
        "probability": round(suggestion.probability, 4),
        "sightings": [sighting_json(sighting, config) for sighting in suggestion.sightings],
    }


def suggestion_rows(suggestions: Iterable[Json]) -> Iterator[Json]:
    """A row for each suggestion, with its two sightings side by side."""
    for suggestion in suggestions:
        first, second = suggestion["sightings"]
        yield first | {f"other_{name}": value for name, value in second.items()} | suggestion


def watch_json(watch: Watch) -> Json:
    """A watch, without its pictures and descriptors."""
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
    """A line of the audit log."""
    return {
        "time": iso(entry.time),
        "user": entry.user,
        "action": entry.action,
        "detail": entry.detail,
    }


def playback_url(sighting: Sighting, config: Config) -> str | None:
    """The sighting in the user's recorder, if its camera has a `playback` template."""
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
