"""The site: cameras, harvest, models and the audit log."""

from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Body, Query, Request
from fastapi.responses import Response

from streamreid.api import harvest as crops
from streamreid.api import views
from streamreid.api.shelf import Shelf
from streamreid.core.times import iso
from streamreid.core.vocabulary import PETA_ATTRIBUTES, phrase
from streamreid.web.access import AsOperator, AsViewer
from streamreid.web.people_routes import MAX_RESULTS, Format
from streamreid.web.rendering import csv_file, jpeg

router = APIRouter(prefix="/api", tags=["Site"])


@router.get("/site")
def site(session: AsViewer, request: Request) -> Any:
    """Who you are, and the cameras and attributes that can be asked for."""
    return {
        "user": asdict(request.state.user),
        "cameras": session.camera_names(),
        "attributes": sorted(map(phrase, PETA_ATTRIBUTES)),
    }


@router.get("/cameras")
def cameras(session: AsViewer) -> Any:
    """The health of every worker's live cameras."""
    return [asdict(status) for status in session.cameras()]


@router.get("/cameras/picture")
def camera_picture(session: AsViewer, name: Annotated[str, Query(max_length=80)]) -> Response:
    """A camera's latest frame, with boxes and ids. The first call asks for it, and gives 204."""
    picture = session.preview(name)
    return jpeg(picture) if picture else Response(status_code=204)


@router.get("/harvest")
def harvest(session: AsViewer) -> Any:
    """What the harvest holds, by camera, and its quota."""
    cameras = list(map(asdict, crops.sizes(session)))
    return {"quota_mb": crops.quota_bytes(session) / 1e6, "cameras": cameras}


@router.get("/models")
def models(session: AsViewer) -> Any:
    """The configured model, and those that adaptation has made from it."""
    entries = Shelf(session).entries()
    return [asdict(e) | {"added_at": e.added_at and iso(e.added_at)} for e in entries]


@router.post("/models/promote")
def promote(session: AsOperator, model: Annotated[str, Body(embed=True)]) -> Any:
    """Operator: change every worker over to a model that passed the gate."""
    return {"model": Shelf(session).promote(model)}


@router.post("/models/rollback")
def rollback(session: AsOperator) -> Any:
    """Operator: go back to the model that ran before."""
    return {"model": Shelf(session).rollback()}


@router.get("/audit")
def audit(
    session: AsOperator,
    limit: Annotated[int, Query(ge=1, le=MAX_RESULTS)] = 200,
    format: Format = "json",
) -> Any:
    """Operator: the audit log, newest first."""
    lines = [views.audit_json(entry) for entry in session.audit()[::-1][:limit]]
    if format == "csv":
        session.note("export", f"{len(lines)} audit entries")
        return csv_file("audit", views.AUDIT_COLUMNS, lines)
    return lines
