"""Memory for each stream and each point, in Redis and in a serving process: `make sizing`."""

import tempfile
from pathlib import Path

import numpy as np
import psutil
import redis

from benchmarks.load import as_json
from benchmarks.timing import print_table
from service.store.embedded import embedded_redis
from tests.servers import START, Server

BATCH, SINGLY = 100_000, 64


def measure(streams: int, points: int) -> np.ndarray:
    """Bytes a stream in Redis and in the process. Its last points come one to a request."""
    rng, names = (
        np.random.default_rng(0),
        [f"service.latency.p99.host-{n:06}" for n in range(streams)],
    )
    with (
        tempfile.TemporaryDirectory() as folder,
        embedded_redis(Path(folder)) as url,
        redis.Redis.from_url(url) as client,
        Server(redis_url=url) as server,
    ):

        def used() -> np.ndarray:
            about = client.info("memory")
            resident = psutil.Process(server.process.pid).memory_info().rss
            return np.array([about["used_memory"] - about["mem_not_counted_for_evict"], resident])

        def write(first: int, count: int) -> None:
            times = START + 60 * np.arange(first, first + count)
            cycle = 100 + 20 * np.sin(times / 86_400 * 2 * np.pi)
            for start in range(0, streams, max(BATCH // count, 1)):
                some = names[start : start + max(BATCH // count, 1)]
                content = as_json(
                    streams=np.repeat(some, count).tolist(),
                    values=rng.normal(np.tile(cycle, len(some))),
                    timestamps=np.tile(times, len(some)),
                )
                server.http.post("/v1/observations", content=content).raise_for_status()

        before = used()
        write(0, points - SINGLY)
        for index in range(points - SINGLY, points):
            write(index, 1)
        return (used() - before) / streams


def main() -> None:
    sizes = ((10_000, 100), (2000, 1000), (2000, 10_000), (500, 21_000))
    print_table(
        ("Streams", "Points in each", "Redis, KB a stream", "Process, KB a stream"),
        (tuple(f"{cell:,.0f}" for cell in (*size, *measure(*size) / 1e3)) for size in sizes),
    )


if __name__ == "__main__":
    main()
