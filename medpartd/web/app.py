"""The app, and its server."""

import logging
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware

from medpartd.errors import MedpartdError
from medpartd.web import ask_pages, data_page, feedback_pages, review_pages, run_pages
from medpartd.web.answering import open_answering
from medpartd.web.iap import SignIn
from medpartd.web.pages import asset, error_page, route
from medpartd.web.protection import LOOPBACK_NAMES, Protection
from medpartd.web.site import Site

_MAX_BODY_BYTES = 1024**2


def make_app(site: Site, sign_in: SignIn | None = None) -> Starlette:
    """Hosted, it has only the Ask pages: the question files and the runs stay with the team."""

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[dict[str, Any]]:
        with open_answering(site) as answering:
            yield {"answering": answering}

    if not site.hosted:
        import_module("medpartd.diagnosis.rules")  # now, so that the first report does not wait for it
    for_the_team = [] if site.hosted else [*review_pages.ROUTES, *feedback_pages.ROUTES, *run_pages.ROUTES]
    return Starlette(
        routes=[route("/static/{name}", asset), *ask_pages.ROUTES, *data_page.ROUTES, *for_the_team],
        middleware=[Middleware(Protection, sign_in=sign_in)],
        exception_handlers={HTTPException: error_page},
        lifespan=lifespan,
        max_body_size=_MAX_BODY_BYTES,
    )


def listen(host: str, port: int, sign_in: SignIn | None) -> socket.socket:
    if host not in LOOPBACK_NAMES and not sign_in:
        raise MedpartdError(
            f"On {host}, anyone who reaches the app could read the data and spend money. Off 127.0.0.1 it "
            "starts only behind Google's Identity-Aware Proxy, with --iap-audience (see `deploy --app`)."
        )
    try:
        return socket.create_server((host, port))
    except OSError as error:
        raise MedpartdError(
            f"Port {port} cannot be used ({error.strerror}); choose another with --port."
        ) from None


def make_server(app: Starlette) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        log_level=logging.WARNING,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        lifespan="on",
        timeout_graceful_shutdown=3,
    )
    return uvicorn.Server(config)
