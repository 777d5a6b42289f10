"""The application: its routes, its pages, and how errors are answered."""

import threading
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, FastAPI, Form, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, RedirectResponse, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from streamreid.api.operator import Operator
from streamreid.core.errors import NotFoundError, StoreError, StreamReidError, describe_invalid
from streamreid.web import alert_routes, people_routes, site_routes
from streamreid.web.access import COOKIE, AsViewer, AuthMiddleware
from streamreid.web.metrics import SiteMetrics
from streamreid.web.rendering import page
from streamreid.web.tokens import Tokens

CONSOLE = {path.name: path for path in Path(__file__).with_name("console").iterdir()}
MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
LOGIN_LIFE_S = 7 * 86400
DESCRIPTION = (
    "Send a token as the header Authorization: Bearer TOKEN. An error is JSON with a `detail`."
)
pages = APIRouter(include_in_schema=False)
service = APIRouter(tags=["Service"])


def make_app(session: Operator, tokens: Tokens) -> FastAPI:
    # FastAPI's own documentation pages load their scripts from a CDN.
    app = FastAPI(
        title="streamreid",
        version=version("streamreid"),
        description=DESCRIPTION,
        docs_url=None,
        redoc_url=None,
    )
    app.state.session, app.state.tokens, app.state.stopping = session, tokens, threading.Event()
    for router in (people_routes.router, alert_routes.router, site_routes.router, service, pages):
        app.include_router(router)
    app.add_middleware(AuthMiddleware, tokens=tokens)
    app.add_exception_handler(StreamReidError, _our_error)
    app.add_exception_handler(RequestValidationError, _invalid)
    return app


def _our_error(request: Request, error: Exception) -> Response:
    status = (
        404 if isinstance(error, NotFoundError) else 503 if isinstance(error, StoreError) else 400
    )
    return JSONResponse({"detail": str(error)}, status)


def _invalid(request: Request, error: Any) -> Response:
    return JSONResponse({"detail": describe_invalid(error)}, 400)


@service.get("/health")
async def health() -> Any:
    """Needs no token. The server is running."""
    return {"ok": True}


@service.get("/health/ready")
def ready(request: Request) -> Response:
    """Needs no token. The store answers; otherwise 503."""
    try:
        request.app.state.session.store.backlog()
    except StoreError:
        return JSONResponse({"ok": False}, 503)
    return JSONResponse({"ok": True})


@service.get("/metrics")
def metrics(session: AsViewer) -> Response:
    """Prometheus metrics."""
    return Response(generate_latest(SiteMetrics(session)), media_type=CONTENT_TYPE_LATEST)


@pages.get("/login")
def login_page() -> Response:
    return page("login.html")


@pages.post("/login")
def login(request: Request, token: Annotated[str, Form()] = "") -> Response:
    if not request.app.state.tokens.user_of(token):
        return page("login.html", 401, wrong=True)
    response = RedirectResponse("/", 303)
    secure = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
    response.set_cookie(
        COOKIE, token.strip(), LOGIN_LIFE_S, secure=secure, httponly=True, samesite="strict"
    )
    return response


@pages.post("/logout")
def logout() -> Response:
    response = RedirectResponse("/login", 303)
    response.delete_cookie(COOKIE)
    return response


@pages.get("/")
def console() -> Response:
    return page("console.html")


@pages.get("/console/{name}")
def console_file(name: str) -> Response:
    if name not in CONSOLE:
        raise HTTPException(404)
    return FileResponse(CONSOLE[name], media_type=MEDIA_TYPES[CONSOLE[name].suffix])


@pages.get("/docs")
def docs(request: Request) -> Response:
    return page("docs.html", api=request.app.openapi())
