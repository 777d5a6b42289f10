"""Responses other than JSON."""

from collections.abc import Iterable, Sequence

from fastapi import HTTPException
from fastapi.responses import HTMLResponse, Response
from jinja2 import Environment, PackageLoader

from streamreid.api.views import Json, to_csv

PAGES = Environment(loader=PackageLoader("streamreid.web", "pages"), autoescape=True)


def page(name: str, status: int = 200, **values: object) -> Response:
    return HTMLResponse(PAGES.get_template(name).render(values), status)


def jpeg(content: bytes | None) -> Response:
    if not content:
        raise HTTPException(404, "there is no such picture")
    return Response(content, media_type="image/jpeg")


def csv_file(name: str, columns: Sequence[str], rows: Iterable[Json]) -> Response:
    # Excel takes a file without the mark to be in its own code page.
    content = to_csv(columns, rows).encode("utf-8-sig")
    headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return Response(content, headers=headers, media_type="text/csv")
