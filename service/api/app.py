"""The ASGI application."""

import contextlib
from collections.abc import AsyncIterator
from functools import cache, partial
from importlib.metadata import version

from fastapi import FastAPI
from starlette.types import ASGIApp

from service.api import (
    detection,
    jobs,
    observations,
    openapi,
    operations,
    page,
    problems,
    remote_write,
    snapshots,
    socket_writes,
    streams,
    subscriptions,
)
from service.api.access import Access
from service.api.middleware import KeepEscapedSlashes, Measure, ShedLargeBodies, Shortcut
from service.config import Config, load_config
from service.jobs.worker import working
from service.runtime import Service, running
from service.upkeep import upkeep


def create_app() -> ASGIApp:
    """The application. Each worker builds its own, from the environment."""
    settings = load_config()
    app: ASGIApp = KeepEscapedSlashes(
        Shortcut(routed(settings), observations.router, remote_write.router)
    )
    return Measure(Access(ShedLargeBodies(app, settings.max_held_bytes), settings))


def routed(settings: Config) -> FastAPI:
    """Every route, and the service's life."""

    @contextlib.asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Service]]:
        async with running(settings) as service, upkeep(service), working(service):
            yield {"service": service}

    app = FastAPI(
        title="Switchpoint",
        version=version("switchpoint"),
        description="Streaming changepoint detection. WebSockets are under `x-websockets`.",
        lifespan=lifespan,
        generate_unique_id_function=lambda route: route.name,
        redirect_slashes=False,
        # These two pages would load their scripts from another site.
        docs_url=None,
        redoc_url=None,
    )
    for routes in (
        observations,
        remote_write,
        streams,
        snapshots,
        jobs,
        socket_writes,
        subscriptions,
        operations,
        detection,
        page,
    ):
        app.include_router(routes.router)
    problems.install(app)
    app.openapi = cache(partial(openapi.document, app))  # type: ignore[method-assign]
    return app
