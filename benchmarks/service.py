"""The durable service through each interface, beside a no-op route: part of `make bench`."""

import asyncio
import contextlib
import itertools
import subprocess
import sys
import tempfile
import time

import cramjam
import httpx
import numpy as np
import orjson
import uvloop
from websockets.asyncio.client import connect

from benchmarks import load
from benchmarks.load import post
from benchmarks.timing import seconds
from service.store.rows import BLOCK
from tests import remote_write
from tests.servers import START, Server, free_port, wait_until

RNG = np.random.default_rng(0)
CONNECTIONS, SUBSCRIBERS, TICKS = 32, 200, 13


def as_json(**fields) -> bytes:
    return orjson.dumps(fields, option=orjson.OPT_SERIALIZE_NUMPY)


def singles(count: int) -> list:
    """For each connection, requests of one point for a stream of its own."""
    return [
        iter(
            [
                post(f"/v1/streams/one-{n}/observations", as_json(values=[v]))
                for v in RNG.normal(size=count).tolist()
            ]
        )
        for n in range(CONNECTIONS)
    ]


def single_rate(port: int) -> float:
    def once(lists) -> float:
        return CONNECTIONS * 400 / seconds(lambda: load.requests(port, lists))

    return max(once(singles(400)) for _ in range(3))


@contextlib.contextmanager
def no_op():
    port = free_port()
    flags = ["--port", str(port), "--log-level", "warning", "--no-access-log", "--no-proxy-headers"]
    with subprocess.Popen(
        [sys.executable, "-m", "uvicorn", "benchmarks.load:no_op", *flags]
    ) as process:

        def ready():
            with contextlib.suppress(httpx.TransportError):
                return httpx.get(f"http://127.0.0.1:{port}", trust_env=False)

        try:
            wait_until(ready)
            yield port
        finally:
            process.terminate()


def socket_rate(port: int) -> float:
    values = RNG.normal(size=40_000).tolist()
    bodies = [
        as_json(id=n, streams=[f"one-{n % CONNECTIONS}"], values=[v]).decode()
        for n, v in enumerate(values)
    ]
    return len(bodies) / seconds(lambda: load.messages(port, bodies))


def batch_rate(port: int) -> float:
    times = (START + 60 * np.arange(400_000)).reshape(-1, 10_000)
    batches = [
        post(
            "/v1/streams/long/observations", as_json(values=RNG.normal(size=10_000), timestamps=own)
        )
        for own in times
    ]
    return times.size / seconds(lambda: load.requests(port, [iter(batches)]))


def wide_rate(server: Server, by_remote_write: bool, streams: int = 20_000) -> float:
    """On two connections. The groups' ages differ, so a usual share of them is checkpointed."""
    names = [f"{'rw' if by_remote_write else 'http'}_{n}" for n in range(streams)]
    groups = [names[start : start + 2000] for start in range(0, streams, 2000)]

    def request(group: list[str], ticks: range) -> bytes:
        times, values = (
            [START + 15 * tick for tick in ticks],
            RNG.normal(size=(len(group), len(ticks))),
        )
        if not by_remote_write:
            body = as_json(
                streams=np.repeat(group, len(ticks)).tolist(),
                values=values.ravel(),
                timestamps=times * len(group),
            )
            return post("/v1/observations", body)
        series = [
            ({"__name__": name, "job": "node"}, times, own)
            for name, own in zip(group, values.tolist(), strict=True)
        ]
        return post(
            "/api/v1/write",
            bytes(cramjam.snappy.compress_raw(remote_write.version_1(*series))),
            "application/x-protobuf",
        )

    # A stream's first write is checkpointed, and then every BLOCK points.
    ages = [49 + number * BLOCK // len(groups) for number in range(len(groups))]
    pairs = list(zip(groups, ages, strict=True))
    warming = [request(group, own) for group, age in pairs for own in (range(48), range(48, age))]
    uvloop.run(load.requests(server.port, [iter(warming)]))
    lists = [
        iter(
            [
                request(group, range(age + t, age + t + 1))
                for t in range(TICKS)
                for group, age in pairs[half::2]
            ]
        )
        for half in (0, 1)
    ]
    return streams * TICKS / seconds(lambda: load.requests(server.port, lists))


async def alert_delays(port: int, rate: float) -> list[float]:
    """From sending a change's confirming point to each subscriber having it, under load."""
    stopped, delays = False, []

    def steady(own):
        return itertools.takewhile(lambda _: not stopped, itertools.cycle(list(own)))

    async with contextlib.AsyncExitStack() as stack:
        url = f"ws://127.0.0.1:{port}/v1/ws/changes?label=watched=yes"
        sockets = [
            await stack.enter_async_context(connect(url, proxy=None)) for _ in range(SUBSCRIBERS)
        ]
        busy = asyncio.create_task(
            load.requests(port, list(map(steady, singles(997))), CONNECTIONS / rate)
        )
        for number in range(60):
            path, labels = f"/v1/streams/step-{number}/observations", {"watched": "yes"}
            await load.requests(
                port, [iter([post(path, as_json(values=[1] * 50 + [9] * 7, labels=labels))])]
            )
            await asyncio.sleep(0.03)
            started = time.perf_counter()
            sending = asyncio.create_task(
                load.requests(port, [iter([post(path, as_json(values=[9]))])])
            )
            for socket in sockets:
                await socket.recv()
                delays.append(time.perf_counter() - started)
            await sending
        stopped = True
        await busy
    return delays


def rows(peer: float):
    """The work, its figure, and that as a ratio with its target."""
    with no_op() as port:
        baseline = single_rate(port)
        floor = np.quantile(
            uvloop.run(load.requests(port, singles(600), 2 * CONNECTIONS / baseline)), 0.99
        )
    yield "A no-op FastAPI route (N)", f"{baseline:,.0f} a second", "", ""

    def against(work: str, rate: float, unit: str, target: float):
        return (
            work,
            f"{rate:,.0f} a second",
            f"{rate / (peer if unit == 'F' else baseline):.2f} {unit}",
            f"{target} {unit}",
        )

    with tempfile.TemporaryDirectory() as folder, Server("--data-dir", folder) as server:
        single = single_rate(server.port)
        yield against("HTTP, one point a request", single, "N", 0.6)
        yield against("WebSocket, one point a message", socket_rate(server.port), "N", 1.5)
        yield against("HTTP, 10,000 points a request, with scores", batch_rate(server.port), "F", 4)
        delay = np.quantile(uvloop.run(alert_delays(server.port, single / 2)), 0.99)
        yield (
            "To 200 subscribers, p99",
            f"{delay * 1e3:.1f} ms",
            f"{delay / floor:.1f} times the no-op's",
            "5 at most",
        )
    for by_remote_write, name in enumerate(("HTTP", "Remote write")):
        with tempfile.TemporaryDirectory() as folder, Server("--data-dir", folder) as server:
            yield against(
                f"{name}, a point each for 2,000 of 20,000 streams",
                wide_rate(server, by_remote_write),
                "F",
                1,
            )
