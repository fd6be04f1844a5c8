"""Writers and subscribers that carry on through any fault, and the check of what they left."""

import contextlib
import json
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
from websockets.exceptions import WebSocketException

from detector import detect
from tests.servers import minutes, receive, step, wait_until

BATCH = 25
BROKEN = (httpx.TransportError, OSError, WebSocketException)


class Load:
    """`servers` is a list whose members may be replaced while this runs."""

    def __init__(self, servers, streams_a_writer=4):
        self.servers = servers
        self.values = step(sizes=np.arange(8000) % 7 * 30, length=150)
        self.times = minutes(len(self.values))
        self.writers = [
            (send, timed, [f"{send.__name__}-{timed}-{n}" for n in range(streams_a_writer)])
            for send in (self.http, self.socket)
            for timed in (True, False)
        ]
        self.acknowledged = dict.fromkeys(range(len(self.writers)), 0)
        self.seen = [[], []]
        self.replays = 0
        self.stop_writing, self.stop_reading = threading.Event(), threading.Event()

    def __enter__(self):
        self.client = httpx.Client(timeout=60, trust_env=False)
        self.pool = ThreadPoolExecutor(6)
        self.writing = [self.pool.submit(self.write, number) for number in self.acknowledged]
        self.reading = [self.pool.submit(self.subscribe, seen) for seen in self.seen]
        return self

    def __exit__(self, *_):
        self.stop_writing.set()
        self.stop_reading.set()
        self.pool.shutdown()
        self.client.close()

    def http(self, body, key):
        # Timestamps alone make a retry safe. Points without them need a key.
        headers = {} if "timestamps" in body else {"Idempotency-Key": key}
        url = random.choice(self.servers).url + "/v1/observations"
        return self.client.post(url, json=body, headers=headers).json()

    def socket(self, body, key):
        with random.choice(self.servers).socket("/v1/ws/observations") as socket:
            socket.send(json.dumps(body | {"id": key}))
            return receive(socket)

    def write(self, number):
        send, timed, names = self.writers[number]
        while not self.stop_writing.is_set() and self.acknowledged[number] < len(self.values):
            rows = slice(self.acknowledged[number], self.acknowledged[number] + BATCH)
            body = {
                "streams": np.repeat(names, BATCH).tolist(),
                "values": self.values[rows] * len(names),
            }
            body |= {"timestamps": self.times[rows] * len(names)} if timed else {}
            while not self.stop_reading.is_set():
                with contextlib.suppress(*BROKEN):
                    reply = send(body, f"{number}-{rows.start}")
                    assert reply.get("status", 503) == 503, reply
                    if "accepted" in reply:
                        self.replays += bool(reply.get("replayed") or reply["duplicates"])
                        self.acknowledged[number] += BATCH
                        break
                time.sleep(0.02)

    def subscribe(self, seen):
        while not self.stop_reading.is_set():
            path = f"/v1/ws/changes?after={seen[-1]['cursor'] if seen else 0}"
            with contextlib.suppress(*BROKEN), random.choice(self.servers).socket(path) as socket:
                while not self.stop_reading.is_set():
                    seen.append(receive(socket, 1))
            time.sleep(0.02)

    def advance(self):
        """Wait until every writer has got further."""
        before = dict(self.acknowledged)

        def all_moved():
            for future in self.writing:
                if future.done():
                    future.result()
            return all(self.acknowledged[n] > before[n] + 2 * BATCH for n in before)

        wait_until(all_moved, 90)

    def check(self):
        """Each point is stored once, results are an undisturbed run's, and subscribers saw all."""
        self.stop_writing.set()
        for future in self.writing:
            future.result(90)
        server, stored = self.servers[0], []
        for number, (_, timed, names) in enumerate(self.writers):
            count = self.acknowledged[number]
            expected = detect(self.values[:count], self.times[:count] if timed else None)
            for name in names:
                rows = server.scores(name)
                assert (server.count(name), rows["value"]) == (count, self.values[:count][-20_000:])
                np.testing.assert_array_equal(
                    np.array(rows["score"], float), expected.scores[-20_000:]
                )
                changes = server.changes(name)
                assert [(c["index"], c["probability"]) for c in changes] == [
                    (c.index, c.probability) for c in expected.changes
                ]
                stored += [change["id"] for change in changes]
        wait_until(lambda: all(len(seen) >= len(stored) for seen in self.seen))
        for seen in self.seen:
            assert sorted(change["id"] for change in seen) == sorted(stored) != []
        points = sum(self.acknowledged.values()) * len(self.writers[0][2])
        print(f"{points} points, {len(stored)} changes, {self.replays} retries of stored points")
