"""The door that every request goes through, whatever its route."""

from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends, HTTPException, Request
from fastapi.responses import JSONResponse, Response
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from streamreid.api.operator import Operator
from streamreid.web.limits import TokenBucket
from streamreid.web.rendering import page
from streamreid.web.tokens import Tokens

COOKIE = "streamreid"
OPEN_PATHS = ("/health", "/health/ready", "/login")
MAX_BODY_BYTES, MAX_LOGIN_BYTES = 40_000_000, 2000
REQUEST_BURST, REQUESTS_PER_S = 2000, 500
FAILURE_BURST, FAILURES_PER_S = 10, 1 / 10
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; "
    "style-src 'self' 'unsafe-inline'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # a browser's cache is beyond the reach of `forget`
}


class AuthMiddleware:
    def __init__(self, app: ASGIApp, tokens: Tokens) -> None:
        self._app, self._tokens = app, tokens
        self._requests = TokenBucket(REQUEST_BURST, REQUESTS_PER_S)
        self._failures = TokenBucket(FAILURE_BURST, FAILURES_PER_S)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, received = Request(scope), 0
        address = request.client.host if request.client else ""
        limit = MAX_LOGIN_BYTES if scope["path"] in OPEN_PATHS else MAX_BODY_BYTES
        too_large = HTTPException(413, f"a request holds at most {limit:,} bytes")

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise too_large
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
                if message["status"] == 401 and (scope["path"] == "/login" or token_of(request)):
                    self._failures.spend(address)
            await send(message)

        refusal = self._refusal(request, address)
        if not refusal and int(request.headers.get("content-length", 0)) > limit:
            refusal = _refuse(413, too_large.detail)
        await (refusal or self._app)(scope, counted, with_headers)

    def _refusal(self, request: Request, address: str) -> Response | None:
        path, token = request.scope["path"], token_of(request)
        if _is_cross_site(request):
            return _refuse(403, "requests from other sites are refused")
        user = request.state.user = self._tokens.user_of(token) if token else None
        guessing = request.method == "POST" if path == "/login" else token and not user
        if guessing and self._failures.left(address) < 1:
            return _refuse(429, "too many wrong tokens; try again in a minute")
        if path in OPEN_PATHS:
            return None
        if user is None:
            if "text/html" in request.headers.get("accept", ""):
                return page("login.html", 401)
            return _refuse(401, "give a token, as the header Authorization: Bearer TOKEN")
        if not self._requests.spend(user.name):
            return _refuse(429, f"a token makes at most {REQUESTS_PER_S} requests a second")
        return None


def token_of(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token if scheme.lower() == "bearer" else request.cookies.get(COOKIE, "")


def _is_cross_site(request: Request) -> bool:
    """Another port of this host counts as another site: cookies do not tell them apart."""
    headers = request.headers
    if site := headers.get("sec-fetch-site"):
        link = request.method == "GET" and request.scope["path"] == "/"
        return site not in ("same-origin", "none") and not link
    return "origin" in headers and urlsplit(headers["origin"]).netloc != headers.get("host")


def _refuse(status: int, detail: str) -> Response:
    extra = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "60"}}.get(status)
    return JSONResponse({"detail": detail}, status, extra)


async def _viewer(request: Request) -> Operator:
    session: Operator = request.app.state.session
    return session.as_user(request.state.user.name)


async def _operator(request: Request) -> Operator:
    if request.state.user.role != "operator":
        raise HTTPException(403, "this takes an operator's token")
    return await _viewer(request)


AsViewer = Annotated[Operator, Depends(_viewer)]
AsOperator = Annotated[Operator, Depends(_operator)]
