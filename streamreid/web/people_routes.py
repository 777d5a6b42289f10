"""People: listing, searching and correcting."""

import base64
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, File, Form, Query, UploadFile
from fastapi.responses import Response

from streamreid import Person
from streamreid.api import views
from streamreid.api.lookup import LIKELY, Match
from streamreid.api.operator import PICTURE_HW
from streamreid.config import Config
from streamreid.core.times import past_span
from streamreid.core.vocabulary import in_words, listed
from streamreid.web.access import AsOperator, AsViewer
from streamreid.web.rendering import csv_file, jpeg

MAX_RESULTS = 10_000
router = APIRouter(prefix="/api", tags=["People"])

Format = Annotated[Literal["json", "csv"], Query()]
Pictures = Annotated[tuple[UploadFile, ...], File()]
Text = Annotated[str, Form()]
Number = Annotated[int | None, Form()]
PersonId = Annotated[int, Body(ge=1, lt=2**63)]
Cameras = Annotated[tuple[str, ...], Form()]
Seen = Annotated[list[str] | None, Body(embed=True)]  # the tracklets that the operator saw


def detailed(person: Person, config: Config) -> views.Json:
    """A person with their sightings, and their attributes in words."""
    sightings = [views.sighting_json(sighting, config) for sighting in person.sightings]
    return views.person_json(person) | {
        "looks": in_words(person.attributes),
        "sightings": sightings,
    }


def ranking(matches: list[Match], config: Config) -> views.Json:
    """A search's answer."""
    return {
        "likely": any(match.probability >= LIKELY for match in matches),
        "matches": [detailed(m.person, config) | views.match_json(m, config) for m in matches],
    }


@router.get("/people")
def people(
    session: AsViewer,
    camera: Annotated[tuple[str, ...], Query()] = (),
    since: str = "",
    until: str = "",
    limit: Annotated[int, Query(ge=1, le=MAX_RESULTS)] = 100,
    format: Format = "json",
) -> Any:
    """The people seen last, newest first. Times are like 2h, or 2027-01-02 14:00."""
    found = session.people(camera, *past_span(since, until), latest=limit)
    if format == "csv":
        session.note("export", f"{len(found)} people")
        return csv_file("people", views.PERSON_COLUMNS, map(views.person_json, found))
    return [detailed(person, session.config) for person in found]


@router.get("/people/{person}")
def person(session: AsViewer, person: int) -> Any:
    """One person and their path. A merged id gives the person it went into."""
    found = session.person(person)
    session.note("view", f"person {found.id}")
    return detailed(found, session.config)


@router.get("/suggestions")
def suggestions(
    session: AsViewer,
    person: int | None = None,
    limit: Annotated[int, Query(ge=1, le=MAX_RESULTS)] = 100,
    format: Format = "json",
) -> Any:
    """Pairs of people who may be one, the likeliest first; with `person`, only theirs."""
    found = session.suggestions(person, limit)
    lines = [views.suggestion_json(suggestion, session.config) for suggestion in found]
    if format == "csv":
        session.note("export", f"{len(found)} suggestions")
        return csv_file("suggestions", views.SUGGESTION_COLUMNS, views.suggestion_rows(lines))
    return [
        line | {"people": [detailed(each, session.config) for each in suggestion.people]}
        for suggestion, line in zip(found, lines, strict=True)
    ]


@router.post("/suggestions/confirm")
def confirm_suggestion(session: AsOperator, person: PersonId, other: PersonId) -> Any:
    """Operator: these two suggested people are one. Gives the id that they have now."""
    return {"person": session.confirm_suggestion(person, other)}


@router.post("/suggestions/reject", status_code=204)
def reject_suggestion(session: AsOperator, person: PersonId, other: PersonId) -> None:
    """Operator: these are two people, and are never to be joined or suggested again."""
    session.reject_suggestion(person, other)


@router.get("/thumbnail")
def thumbnail(session: AsViewer, key: str) -> Response:
    """The JPEG of a sighting's `thumbnail`, or of any of its `tracklets`."""
    return jpeg(None if key.startswith("/") else session.store.blobs([key])[0])


@router.post("/photo")
def photo(session: AsViewer, picture: UploadFile) -> Any:
    """The people in a photo, from left to right: each box as shares of its sides, and a crop."""
    return [
        {
            "box": found.box_xyxy,
            "jpeg": base64.b64encode(found.jpeg(PICTURE_HW)).decode(),
        }
        for found in session.people_in(picture.file.read())
    ]


@router.post("/search")
def search(
    session: AsViewer,
    picture: Pictures = (),
    person: Number = None,
    attributes: Text = "",
    pick: Number = None,
    camera: Cameras = (),
    since: Text = "",
    until: Text = "",
    limit: Annotated[int, Form(ge=1, le=MAX_RESULTS)] = 10,
    format: Format = "json",
) -> Any:
    """Rank people by pictures of one person or by an id, and by attributes."""
    start, end = past_span(since, until)
    matches = session.search(
        [upload.file.read() for upload in picture],
        person=person,
        attributes=listed(attributes),
        pick=pick,
        cameras=camera,
        since=start,
        until=end,
        limit=limit,
    )
    result = ranking(matches, session.config)
    if format == "csv":
        session.note("export", f"{len(matches)} matches")
        return csv_file("matches", views.MATCH_COLUMNS, views.match_rows(result["matches"]))
    return result


@router.post("/people/merge")
def merge(session: AsOperator, people: Annotated[list[int], Body(embed=True)]) -> Any:
    """Operator: these people are one."""
    return {"person": session.merge(people)}


@router.post("/people/{person}/confirm", status_code=204)
def confirm(session: AsOperator, person: int, seen: Seen = None) -> None:
    """Operator: all of this person's sightings are right. `seen` is as for erasing."""
    session.confirm(person, seen)


@router.post("/people/{person}/undo")
def undo(session: AsOperator, person: int) -> Any:
    """Operator: take back the latest correction of this person."""
    return {"undone": session.undo(person)}


@router.post("/people/{person}/split")
def split(
    session: AsOperator, person: int, tracklets: Annotated[list[str], Body(embed=True)]
) -> Any:
    """Operator: these tracklets show someone else."""
    return {"person": session.split(person, tracklets)}


@router.post("/people/{person}/hold", status_code=204)
def hold(session: AsOperator, person: int, held: Annotated[bool, Body(embed=True)]) -> None:
    """Operator: keep this person past the retention period, or release them."""
    session.hold(person, held)


@router.delete("/people/{person}")
def forget(session: AsOperator, person: int, seen: Seen = None) -> Any:
    """Operator: erase this person. Gives the watches that matched them and keep their pictures.

    It is refused if the id has been merged, or if the person has tracklets beyond those `seen`.
    """
    return {"watches": session.forget(person, seen)}
