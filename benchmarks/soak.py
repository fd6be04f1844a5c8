"""100,000 live streams on one worker, then ten minutes of mixed load: `make soak`."""

import asyncio
import itertools
import json
import time

import numpy as np
import uvloop
from websockets.asyncio.client import connect

from benchmarks import load
from benchmarks.fleet import Fleet, resident_bytes
from benchmarks.load import RNG, as_json, post, serving, singles
from benchmarks.timing import print_table, seconds

STREAMS, MINUTES = 100_000, 10
_SOAKED_STREAMS, _RETENTION = 10_000, 256  # small enough that the rows fill in the first minutes


def _megabytes(server) -> list[str]:
    return [f"{own / 1e6:,.0f}" for own in resident_bytes(server)]


def crowd_rows():
    for settings in ({}, {"cached_streams": STREAMS // 2}):
        with serving(**settings) as server:
            fleet = Fleet(server, STREAMS)
            created = STREAMS / seconds(lambda fleet=fleet: fleet.fill(48))
            rate = fleet.rate(ticks=4 if settings else 8)
            assert server.get("/v1/streams")["total"] == STREAMS
            cached = f"{settings['cached_streams']:,}" if settings else "the default"
            yield cached, f"{created:,.0f}", f"{rate:,.0f}", *_megabytes(server)


async def _minute(port: int, fleet: Fleet) -> int:
    """Wide writes, one-point writes, changes, reads and a subscriber. Returns the points sent."""
    end, points = time.monotonic() + 60, 0

    def until_the_end(requests, each: int):
        nonlocal points
        while time.monotonic() < end:
            points += each
            yield next(requests)

    groups = itertools.cycle(range(_SOAKED_STREAMS // 2000))
    steps = (
        post("/v1/streams/steps/observations", as_json(values=RNG.normal(np.repeat([0, 9], 200))))
        for _ in itertools.count()
    )
    paths = ("/metrics", "/v1/streams", "/v1/streams/steps", "/v1/streams/steps/scores")
    reads = (f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode() for path in paths)
    async with connect(f"ws://127.0.0.1:{port}/v1/ws/changes", proxy=None, max_queue=None):
        await asyncio.gather(
            load.requests(port, [until_the_end(map(fleet.request, groups), 2000)]),
            load.requests(port, [until_the_end(itertools.cycle(own), 1) for own in singles(997)]),
            load.requests(port, [until_the_end(steps, 400)], pause=0.2),
            load.requests(port, [until_the_end(itertools.cycle(reads), 0)], pause=1),
        )
    return points


def soak_rows():
    with serving(templates=json.dumps([{"settings": {"retention": _RETENTION}}])) as server:
        fleet = Fleet(server, _SOAKED_STREAMS)
        server.write("steps", [0.0])
        for minute in range(1, MINUTES + 1):
            points = uvloop.run(_minute(server.port, fleet))
            yield str(minute), f"{points / 60:,.0f}", *_megabytes(server)


if __name__ == "__main__":
    memory = ("Process, MB", "Redis, MB")
    print_table(("`cached_streams`", "Created a second", "Points a second", *memory), crowd_rows())
    print_table(("Minute", "Points a second", *memory), soak_rows())
