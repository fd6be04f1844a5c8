"""Many streams, written to as a scrape would: a point each, 2,000 streams to a request."""

import cramjam
import numpy as np
import psutil
import uvloop

from benchmarks import load
from benchmarks.load import RNG, as_json, post
from benchmarks.timing import seconds
from service.store.rows import BLOCK
from tests import remote_write
from tests.servers import START, Server

_GROUP = 2000


class Fleet:
    """Streams of noise, in groups. By remote write, every other one is a counter."""

    def __init__(self, server: Server, streams: int, by_remote_write: bool = False) -> None:
        self._server, self._by_remote_write = server, by_remote_write
        self._numbers = [range(n, min(n + _GROUP, streams)) for n in range(0, streams, _GROUP)]
        self._ages = [0] * len(self._numbers)
        self._names = [[f"host-{n}.cpu" for n in own] for own in self._numbers]

    def request(self, group: int, ticks: int = 1) -> bytes:
        """A group's next points."""
        age, numbers = self._ages[group], self._numbers[group]
        self._ages[group] += ticks
        times = START + 15 * np.arange(age, age + ticks)
        values = RNG.normal(100, 1, (len(numbers), ticks))
        if not self._by_remote_write:
            names = [name for name in self._names[group] for _ in range(ticks)]
            stamps = np.tile(times, len(numbers))
            return post(
                "/v1/observations", as_json(streams=names, values=values.ravel(), timestamps=stamps)
            )
        values[1::2] += 100 * np.arange(age, age + ticks)
        series = [
            (_labels(n), times.tolist(), own)
            for n, own in zip(numbers, values.tolist(), strict=True)
        ]
        body = bytes(cramjam.snappy.compress_raw(remote_write.version_1(*series)))
        return post("/api/v1/write", body, "application/x-protobuf")

    def fill(self, ticks: int) -> None:
        """Give every stream this many points."""
        self._send([(self.request(group, ticks) for group in range(len(self._ages)))])

    def rate(self, ticks: int) -> float:
        """Points a second, on two connections."""
        groups = range(len(self._ages))
        made = [self.request(group) for _ in range(ticks) for group in groups]
        halves = [
            iter([own for n, own in enumerate(made) if n % len(groups) % 2 == half])
            for half in (0, 1)
        ]
        return ticks * self._numbers[-1].stop / seconds(lambda: self._send(halves))

    def steady_rate(self, ticks: int) -> float:
        """`rate` once the groups' ages differ, so that the usual share of them is checkpointed."""
        self.fill(48)
        for group in range(1, groups := len(self._ages)):
            self._send([iter([self.request(group, group * BLOCK // groups)])])
        return self.rate(ticks)

    def _send(self, lists) -> None:
        uvloop.run(load.requests(self._server.port, lists))


def _labels(number: int) -> dict[str, str]:
    metric = f"node_metric_{number % 200}" + "_total" * (number % 2)
    return {"__name__": metric, "instance": f"host-{number // 200}:9100", "job": "node"}


def resident_bytes(server: Server) -> tuple[int, int]:
    """The memory of the serving process, and of its embedded Redis."""
    own = psutil.Process(server.process.pid)
    stores = [child for child in own.children(True) if child.name().endswith("-server")]
    return own.memory_info().rss, stores[0].memory_info().rss
