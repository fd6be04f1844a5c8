"""Running the queries and the routes, each in one process of the installation at a time."""

import contextlib
from collections.abc import AsyncIterator, Coroutine
from functools import partial

import httpx

from service.leases import as_sole_holder
from service.notify import delivery, destinations
from service.prometheus.polling import poll
from service.runtime import Service


@contextlib.asynccontextmanager
async def integration_work(service: Service) -> AsyncIterator[list[Coroutine[None, None, None]]]:
    """The work to run. A new route is first given its place, so it misses nothing from now on."""
    config, store, work = service.config, service.progress, {}
    if not (config.queries or config.routes):
        yield []
        return
    async with httpx.AsyncClient(limits=httpx.Limits(max_connections=None)) as client:
        for query in config.queries:
            work[f"query:{query.name}"] = partial(poll, service, query, client)
        for route in config.routes:
            for each in destinations.of_route(service, client, route):
                await service.deliveries.enrol(each.name, await service.feed.position(None))
                work[f"destination:{each.name}"] = partial(delivery.deliver, service, each)
        yield [as_sole_holder(store, name, own) for name, own in work.items()]
