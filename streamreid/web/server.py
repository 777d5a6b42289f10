"""Running the server."""

import ipaddress
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from fastapi import FastAPI

from streamreid.api.operator import Operator
from streamreid.api.upkeep import upkeep
from streamreid.config import Config, Serving
from streamreid.core.errors import InputError
from streamreid.web.app import make_app
from streamreid.web.tokens import FIRST_USER, Tokens

log = logging.getLogger(__name__)


@contextmanager
def serving(config: Config) -> Iterator[str]:
    """Serve on threads of its own until the block ends. Gives the console's URL."""
    settings, tokens = config.server, Tokens(config.data_dir)
    with _listen(settings) as listener, Operator(config) as session:
        tokens.ensure_first()
        app = make_app(session, tokens)
        server = uvicorn.Server(_uvicorn_settings(app, settings))
        thread = threading.Thread(target=server.run, args=([listener],), name="server")
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        url = f"{'https' if settings.certificate else 'http'}://{host}:{settings.port}"
        first = tokens.file_of(FIRST_USER)
        with upkeep(session):
            thread.start()
            log.info("The console is at %s%s", url, f"; the token is in {first}" * first.exists())
            try:
                yield url
            finally:
                app.state.stopping.set()
                server.should_exit = True
                thread.join()


def _listen(settings: Serving) -> socket.socket:
    if bool(settings.certificate) != bool(settings.key):
        raise InputError("server: give both certificate and key, or neither")
    try:
        family, *_, address = socket.getaddrinfo(
            settings.host, settings.port, type=socket.SOCK_STREAM
        )[0]
        local = ipaddress.ip_address(address[0]).is_loopback
        if not (local or settings.certificate or settings.behind_proxy):
            raise InputError(
                f"on {settings.host}, tokens and pictures would cross the network in the clear; "
                "set server.certificate and server.key, or server.behind_proxy"
            )
        listener = socket.create_server(address, family=family)
    except OSError as error:
        raise InputError(
            f"cannot listen on {settings.host}:{settings.port}: {error.strerror}"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _uvicorn_settings(app: FastAPI, settings: Serving) -> uvicorn.Config:
    loaded = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        server_header=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=5,
        ssl_certfile=settings.certificate,
        ssl_keyfile=settings.key,
    )
    try:
        loaded.load()
    except OSError:
        raise InputError(
            f"{settings.certificate}, {settings.key}: expected a PEM certificate and its key"
        ) from None
    return loaded
