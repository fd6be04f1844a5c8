"""Following the feed for a destination: choose, send, record. A break repeats, never skips."""

import asyncio
import contextlib
import logging
from datetime import datetime

import orjson

from service.documents import Document
from service.errors import UnavailableError
from service.feed import Entry, Filter
from service.notify.destinations import Destination
from service.runtime import Service

log = logging.getLogger(__name__)


async def deliver(service: Service, destination: Destination) -> None:
    """For ever."""

    async def keep_up() -> None:
        while True:
            with contextlib.suppress(UnavailableError):
                await destination.keep_up()
            await asyncio.sleep(0.2)

    async with asyncio.TaskGroup() as group:
        group.create_task(keep_up())
        while True:
            with contextlib.suppress(UnavailableError):
                await _follow(service, destination)
            await asyncio.sleep(0.5)


async def _follow(service: Service, destination: Destination) -> None:
    name, store, route = destination.name, service.deliveries, destination.route
    await store.enrol(name, 0)  # only if the store has been emptied since the start
    cursor, wanted = (
        (await store.deliveries([name]))[name].cursor,
        Filter(labels=route.labels, alerts=True),
    )
    while True:
        entries = await service.feed.next_after(cursor)
        if (missed := entries[0].number - cursor - 1) > 0:
            log.error("%s fell %d changes behind feed_retention, and missed them", name, missed)
            destination.count("missed", missed)
        chosen = await _choose(service, destination, list(filter(wanted.passes, entries)))
        for start in range(0, len(chosen), destination.at_once):
            numbers, changes = zip(*chosen[start : start + destination.at_once], strict=True)
            destination.count(
                "sent" if await destination.send(list(changes)) else "dropped", len(changes)
            )
            times = {change["stream"]: _detected(change) for change in changes if route.cooldown}
            stale = min(times.values(), default=0) - route.cooldown - 86_400
            await store.advance(name, cursor := numbers[-1], times, stale)
        if cursor != entries[-1].number:
            await store.advance(name, cursor := entries[-1].number, {}, 0)


def _detected(change: Document) -> float:
    return datetime.fromisoformat(change["detected_timestamp"]).timestamp()


async def _choose(
    service: Service, destination: Destination, entries: list[Entry]
) -> list[tuple[int, Document]]:
    """The cool-down runs on the data's clock, so catching up gives what keeping up would have."""
    route, chosen = destination.route, []
    streams = [entry.stream for entry in entries if route.cooldown]
    last = await service.deliveries.last_notified(destination.name, streams)
    for entry in entries:
        change = orjson.loads(entry.change)
        if not route.admits(change["direction"], change["size"], change["relative_change"]):
            continue
        if entry.stream in last and abs(_detected(change) - last[entry.stream]) < route.cooldown:
            destination.count("cooling_down")
            continue
        last[entry.stream] = _detected(change)
        chosen.append((entry.number, change))
    return chosen
