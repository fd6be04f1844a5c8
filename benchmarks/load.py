"""A load generator that is light enough to share two cores with the service."""

import asyncio
import contextlib
import tempfile
import time
from collections.abc import Iterator

import numpy as np
import orjson
from fastapi import FastAPI, Request, Response
from websockets.asyncio.client import connect

from tests.servers import Server

CONNECTIONS = 32
RNG = np.random.default_rng(0)
no_op = FastAPI()


@no_op.post("/v1/streams/{name}/observations")
async def do_nothing(request: Request) -> Response:
    """The baseline: it reads the same body, and answers."""
    await request.body()
    return Response(b"{}", media_type="application/json")


@contextlib.contextmanager
def serving(**settings):
    """One worker on an empty embedded Redis, which syncs every write to disk."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Server("--data-dir", folder, **settings) as server,
    ):
        yield server


def as_json(**fields) -> bytes:
    return orjson.dumps(fields, option=orjson.OPT_SERIALIZE_NUMPY)


def post(path: str, body: bytes, content_type: str = "application/json") -> bytes:
    """A request's bytes."""
    head = f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: {content_type}\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


def singles(count: int) -> list[Iterator[bytes]]:
    """For each connection, requests of one point for a stream of its own."""
    return [
        iter([post(f"/v1/streams/one-{n}/observations", as_json(values=[v])) for v in own])
        for n, own in enumerate(RNG.normal(size=(CONNECTIONS, count)).tolist())
    ]


class _Connection(asyncio.Protocol):
    def __init__(self, requests: Iterator[bytes], latencies: list[float], pause: float) -> None:
        self._requests, self._latencies, self._pause = requests, latencies, pause
        self._held, self._length, self.done = bytearray(), None, asyncio.Future()

    def connection_made(self, transport) -> None:
        self._transport = transport
        self._next()

    def _next(self) -> None:
        if (request := next(self._requests, None)) is None:
            self._transport.close()
            return self.done.set_result(None)
        self._sent = time.perf_counter()
        return self._transport.write(request)

    def data_received(self, data: bytes) -> None:
        self._held += data
        if self._length is None and (end := self._held.find(b"\r\n\r\n")) >= 0:
            if self._held[9] != ord("2"):
                return self.done.set_exception(RuntimeError(bytes(self._held[:500])))
            _, found, rest = self._held[:end].partition(b"content-length: ")
            self._length = end + 4 + (int(rest.partition(b"\r")[0]) if found else 0)
        if self._length is not None and len(self._held) >= self._length:
            self._latencies.append(taken := time.perf_counter() - self._sent)
            self._held, self._length = bytearray(), None
            if self._pause > taken:
                return asyncio.get_running_loop().call_later(self._pause - taken, self._next)
            self._next()
        return None


async def requests(port: int, lists: list[Iterator[bytes]], pause: float = 0.0) -> list[float]:
    """Send each list on a connection of its own, at most one a pause. Returns the latencies."""
    loop, latencies, opened = asyncio.get_running_loop(), [], []
    for own in lists:
        opened.append(_Connection(own, latencies, pause))
        await loop.create_connection(lambda: opened[-1], "127.0.0.1", port)
        await asyncio.sleep(pause / len(lists))
    await asyncio.gather(*(each.done for each in opened))
    return latencies


async def messages(port: int, bodies: list[str]) -> None:
    """Send them all on one WebSocket, without waiting for the answers."""
    async with connect(f"ws://127.0.0.1:{port}/v1/ws/observations", proxy=None) as socket:

        async def send() -> None:
            for body in bodies:
                await socket.send(body)

        sending = asyncio.create_task(send())
        for _ in bodies:
            assert "accepted" in (reply := orjson.loads(await socket.recv())), reply
        await sending
