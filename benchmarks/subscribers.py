"""How long a change takes to reach many subscribers, while the service is busy."""

import asyncio
import itertools
import time

from websockets.client import ClientProtocol
from websockets.uri import parse_uri

from benchmarks import load
from benchmarks.load import CONNECTIONS, as_json, post, singles

SUBSCRIBERS = 200
_CHANGES = 200


class _Subscriber(asyncio.Protocol):
    """Notes when bytes arrive, and decodes them later, so that one delays no other."""

    def __init__(self, url: str) -> None:
        self._socket, self._arrivals = ClientProtocol(parse_uri(url)), []
        self.ready = asyncio.Event()

    def connection_made(self, transport) -> None:
        self.transport = transport
        self._socket.send_request(self._socket.connect())
        transport.writelines(self._socket.data_to_send())

    def data_received(self, data: bytes) -> None:
        self._arrivals.append((time.perf_counter(), data))
        self.ready.set()

    def arrival_of(self, text: bytes) -> float | None:
        """When a message with this text came, if one has since the last look."""
        found = None
        for moment, data in self._arrivals:
            self._socket.receive_data(data)
            if any(text in getattr(own, "data", b"") for own in self._socket.events_received()):
                found = moment
        self._arrivals.clear()
        self.transport.writelines(self._socket.data_to_send())  # answers to pings
        return found


async def alert_delays(port: int, rate: float) -> list[float]:
    """From sending a change's confirming point to each subscriber having it, under load."""
    loop, url = asyncio.get_running_loop(), f"ws://127.0.0.1:{port}/v1/ws/changes?label=watched=yes"
    stopped, delays, subscribers = False, [], []

    def steady(own):
        return itertools.takewhile(lambda _: not stopped, itertools.cycle(list(own)))

    async def write(name: str, **body) -> float:
        """Returns when the request was sent, which is once its connection is open."""
        request, sent = post(f"/v1/streams/{name}/observations", as_json(**body)), []

        def once():
            sent.append(time.perf_counter())
            yield request

        await load.requests(port, [once()])
        return sent[0]

    for _ in range(SUBSCRIBERS):
        _, subscriber = await loop.create_connection(lambda: _Subscriber(url), "127.0.0.1", port)
        await subscriber.ready.wait()
        subscribers.append(subscriber)
    busy = loop.create_task(load.requests(port, [*map(steady, singles(997))], CONNECTIONS / rate))
    for number in range(_CHANGES):
        await write(name := f"step-{number}", values=[1] * 50 + [9] * 7, labels={"watched": "yes"})
        await asyncio.sleep(0.02)
        started = await write(name, values=[9])
        await asyncio.sleep(0.02)
        for subscriber in subscribers:
            while (moment := subscriber.arrival_of(f'"{name}"'.encode())) is None:
                assert time.perf_counter() < started + 5, "a subscriber missed a change"
                await asyncio.sleep(0.005)
            assert moment > started, "the change came before its confirming point"
            delays.append(moment - started)
    stopped = True
    await busy
    for subscriber in subscribers:
        subscriber.transport.close()
    return delays
