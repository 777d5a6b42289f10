"""Watches, alerts, and the stream of their events."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Depends, Form, Header, Query, Request
from fastapi.responses import Response
from fastapi.sse import EventSourceResponse, ServerSentEvent

from streamreid.api import views
from streamreid.api.views import alert_json
from streamreid.core.errors import StoreError
from streamreid.core.times import future_moment
from streamreid.core.vocabulary import listed, phrase
from streamreid.web.access import AsOperator, AsViewer, token_of
from streamreid.web.people_routes import (
    MAX_RESULTS,
    Cameras,
    Format,
    Number,
    Pictures,
    Text,
    ranking,
)
from streamreid.web.rendering import csv_file, jpeg

POLL_S = 0.1
RETRY_MS = 1000
EVENTS_AT_ONCE = 100
router = APIRouter(prefix="/api", tags=["Watches and alerts"])


@router.get("/watches")
def watches(session: AsViewer) -> Any:
    """The watches, oldest first."""
    return [
        views.watch_json(watch) | {"looks": list(map(phrase, watch.attributes))}
        for watch in session.watches()
    ]


@router.post("/watches", status_code=201)
def add_watch(
    session: AsOperator,
    name: Text,
    picture: Pictures = (),
    person: Number = None,
    attributes: Text = "",
    pick: Number = None,
    camera: Cameras = (),
    hours: Text = "",
    threshold: Annotated[float | None, Form()] = None,
    expires: Text = "",
    note: Text = "",
) -> Any:
    """Operator: watch for someone. Gives the closest matches among those already seen."""
    past = session.add_watch(
        name,
        [upload.file.read() for upload in picture],
        person=person,
        attributes=listed(attributes),
        pick=pick,
        cameras=camera,
        hours=hours,
        threshold=threshold,
        expires_at=future_moment(expires),
        note=note,
    )
    return ranking(past, session.config)


@router.delete("/watches", status_code=204)
def remove_watch(session: AsOperator, name: str) -> None:
    """Operator: stop watching, and delete the watch's pictures."""
    session.remove_watch(name)


@router.get("/watches/picture")
def watch_picture(
    session: AsViewer, name: str, number: Annotated[int, Query(ge=0)] = 0
) -> Response:
    """One of a watch's pictures, counted from 0."""
    with session.reading() as gallery:
        keys = gallery.watches[name].picture_keys if name in gallery.watches else []
    return jpeg(next(iter(session.store.blobs(keys[number : number + 1])), None))


@router.get("/alerts")
def alerts(
    session: AsViewer,
    all: bool = False,
    limit: Annotated[int, Query(ge=1, le=MAX_RESULTS)] = 200,
    format: Format = "json",
) -> Any:
    """The standing alerts, newest first; `all` adds those that no longer stand."""
    lines = [alert_json(a) | {"thumbnail": a.tracklet} for a in session.alerts(all)[::-1][:limit]]
    if format == "csv":
        session.note("export", f"{len(lines)} alerts")
        return csv_file("alerts", views.ALERT_COLUMNS, lines)
    return lines


@router.post("/alerts/{alert}/review", status_code=204)
def review(
    session: AsOperator,
    alert: str,
    verdict: Annotated[Literal["acknowledged", "wrong"], Body(embed=True)],
) -> None:
    """Operator: acknowledge an alert, or mark it wrong."""
    session.review(alert, verdict)


def _event_cursor(
    session: AsViewer,
    after: Annotated[int | None, Query(ge=0, lt=2**62)] = None,
    last_event_id: Annotated[int | None, Header(ge=0, lt=2**62)] = None,
) -> int:
    with session.reading() as gallery:
        latest = gallery.head.next_event - 1
    asked = next(number for number in (last_event_id, after, latest) if number is not None)
    return min(asked, latest)


@router.get("/events", response_class=EventSourceResponse)
async def events(
    session: AsViewer, request: Request, cursor: Annotated[int, Depends(_event_cursor)]
) -> AsyncIterator[ServerSentEvent]:
    """Server-sent events: from now on, or after an event's `id`."""
    state = request.app.state
    yield ServerSentEvent(id=str(cursor), retry=RETRY_MS)
    while not state.stopping.is_set():
        try:
            found = await asyncio.to_thread(session.store.events, cursor, EVENTS_AT_ONCE)
        except StoreError:
            return  # the client comes back with its last id
        if found and not state.tokens.user_of(token_of(request)):  # it has been revoked
            return
        for number, event in found:
            yield ServerSentEvent(id=str(number), raw_data=event.decode())
            cursor = number
        await asyncio.sleep(POLL_S)
