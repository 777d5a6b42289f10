"""An alert's life, told as events. Each is committed with the change that it tells of."""

import base64
import json
from typing import Any

from msgspec.structs import replace

from streamreid.core.errors import InputError, NotFoundError
from streamreid.core.hashing import text_id
from streamreid.core.times import iso
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.people import visit_probability, visits_of
from streamreid.gallery.records import Tracklet
from streamreid.gallery.watch_records import STANDING, Alert, State

MAX_PATH = 50  # the latest sightings


def new_alert_id(gallery: Gallery, now: float) -> str:
    """Unlike a bare number, it is not used again by a gallery that was started afresh."""
    return text_id(f"{gallery.take('next_serial')} {now}")


def alert_json(alert: Alert) -> dict[str, Any]:
    """An alert's documented fields."""
    return {
        "id": alert.id,
        "watch": alert.watch,
        "person": alert.person,
        "camera": alert.camera,
        "time": iso(alert.time),
        "probability": alert.probability and round(alert.probability, 4),
        "kind": alert.kind,
        "state": alert.state,
        "problem": alert.problem,
    }


def announce(gallery: Gallery, alert: Alert, event: str) -> None:
    """Store the alert as it now stands, and publish the event."""
    number = gallery.take("next_event")
    gallery.write("alert", alert.id, replace(alert, events=(*alert.events, number)))
    body = {"event": event, "event_id": f"{alert.id}-{number}", **alert_json(alert)}
    if alert.tracklet:
        key = alert.tracklet
        jpeg = gallery.unsaved.blobs.get(key) or gallery.store.blobs([key])[0]
        tracklets = list(gallery.members.get(alert.person or 0, {}).values())
        tracklets = tracklets or [gallery.tracklets[key]]
        body["path"] = [_visit_json(visit) for visit in visits_of(tracklets)[-MAX_PATH:]]
        body["snapshot_jpeg"] = jpeg and base64.b64encode(jpeg).decode()
    gallery.unsaved.events[number] = json.dumps(body).encode()


def _visit_json(visit: list[Tracklet]) -> dict[str, Any]:
    probability = visit_probability(visit)
    return {
        "camera": visit[0].camera,
        "start": iso(visit[0].start),
        "end": iso(max(t.end for t in visit)),
        "probability": probability and round(probability, 4),
    }


def review(gallery: Gallery, alert_id: str, verdict: State) -> None:
    """Store an operator's verdict on an alert."""
    alert = gallery.alerts.get(alert_id)
    if alert is None:
        raise NotFoundError(f"no alert {alert_id!r}; `streamreid alerts` lists them")
    if verdict == "acknowledged" and alert.state not in (*STANDING, "wrong"):
        raise InputError(f"alert {alert_id} is already {alert.state}")
    if alert.state != verdict:
        announce(gallery, replace(alert, state=verdict), verdict)
