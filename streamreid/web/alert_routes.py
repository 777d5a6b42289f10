"""Watches, alerts, and the stream of their events."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Form, Header, Query, Request
from fastapi.responses import Response, StreamingResponse

from streamreid.alerts.events import alert_json
from streamreid.api import views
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

POLL_S, POLLS_PER_PING = 0.1, 100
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


@router.get("/events")
def events(
    session: AsViewer,
    request: Request,
    after: Annotated[int | None, Query(ge=0, lt=2**62)] = None,
    last_event_id: Annotated[int | None, Header(ge=0, lt=2**62)] = None,
) -> Response:
    """Server-sent events: from now on, or after an event's `id`."""
    with session.reading() as gallery:
        latest = gallery.head.next_event - 1
    start = next(number for number in (last_event_id, after, latest) if number is not None)
    state, token = request.app.state, token_of(request)

    async def stream() -> AsyncIterator[bytes]:
        cursor, polls = min(start, latest), 0
        yield b"retry: 1000\nid: %d\n\n" % cursor
        while not state.stopping.is_set():
            try:
                found = await asyncio.to_thread(session.store.events, cursor, 100)
            except StoreError:
                return  # the client comes back with its last id
            polls += 1
            if found or polls % POLLS_PER_PING == 0:
                if not state.tokens.user_of(token):
                    return
                yield b"".join(b"id: %d\ndata: %s\n\n" % event for event in found) or b":\n\n"
            cursor = found[-1][0] if found else cursor
            await asyncio.sleep(POLL_S)

    headers = {"X-Accel-Buffering": "no"}
    return StreamingResponse(stream(), media_type="text/event-stream", headers=headers)
