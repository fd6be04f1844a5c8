"""The durable service through each interface, beside a no-op route: part of `make bench`."""

import contextlib
import subprocess
import sys

import httpx
import numpy as np
import uvloop

from benchmarks import load
from benchmarks.fleet import Fleet
from benchmarks.load import CONNECTIONS, RNG, as_json, post, serving, singles
from benchmarks.subscribers import SUBSCRIBERS, alert_delays
from benchmarks.timing import seconds
from tests.servers import START, free_port, wait_until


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
    def once(values: list[float]) -> float:
        bodies = [
            as_json(id=n, streams=[f"one-{n % CONNECTIONS}"], values=[v]).decode()
            for n, v in enumerate(values)
        ]
        return len(bodies) / seconds(lambda: load.messages(port, bodies))

    return max(map(once, RNG.normal(size=(3, 40_000)).tolist()))


def batch_rate(port: int) -> float:
    times = (START + 60 * np.arange(400_000)).reshape(-1, 10_000)
    batches = [
        post(
            "/v1/streams/long/observations", as_json(values=RNG.normal(size=10_000), timestamps=own)
        )
        for own in times
    ]
    return times.size / seconds(lambda: load.requests(port, [iter(batches)]))


def rows(peer: float):
    """The work, its figure, and that as a ratio with its target."""
    with no_op() as port:
        baseline = single_rate(port)
        at_half_load = uvloop.run(load.requests(port, singles(2000), 2 * CONNECTIONS / baseline))
    floor = np.quantile(at_half_load, 0.99)
    yield "A no-op FastAPI route (N)", f"{baseline:,.0f} a second; p99 {floor * 1e3:.1f} ms", "", ""

    def against(work: str, rate: float, unit: str, target: float):
        return (
            work,
            f"{rate:,.0f} a second",
            f"{rate / (peer if unit == 'F' else baseline):.2f} {unit}",
            f"{target} {unit}",
        )

    with serving() as server:
        single = single_rate(server.port)
        yield against("HTTP, one point a request", single, "N", 0.6)
        yield against("WebSocket, one point a message", socket_rate(server.port), "N", 1.5)
        yield against("HTTP, 10,000 points a request, with scores", batch_rate(server.port), "F", 4)
        delay = np.quantile(uvloop.run(alert_delays(server.port, single / 2)), 0.99)
        yield (
            f"To {SUBSCRIBERS} subscribers, p99",
            f"{delay * 1e3:.1f} ms",
            f"{delay / floor:.1f} times the no-op's",
            "5 at most",
        )
    for by_remote_write, name in enumerate(("HTTP", "Remote write")):
        with serving() as server:
            yield against(
                f"{name}, a point each for 2,000 of 20,000 streams",
                Fleet(server, 20_000, by_remote_write).steady_rate(ticks=64),
                "F",
                1,
            )
