import contextlib
import json
import os
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import redis
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.servers import Server, receive, redis_pid, step, wait_until


def assert_unavailable(server, name):
    started = time.monotonic()
    response = server.post(name, [0], key="during")
    assert (response.status_code, response.headers["retry-after"]) == (503, "1")
    assert time.monotonic() - started < 10
    assert server.http.get("/readyz").status_code == 503
    assert server.http.get("/healthz").status_code == 200


def assert_recovers(server, name):
    wait_until(lambda: server.http.get("/readyz").is_success)
    wait_until(lambda: server.post(name, [0], key="during").is_success)


def test_a_hung_killed_or_full_redis_gets_503_and_the_service_recovers(own_redis):
    client = redis.Redis.from_url(own_redis)
    with Server(redis_url=own_redis) as server, server.socket("/v1/ws/changes") as subscriber:
        server.write("a", step()[:99])
        os.kill(pid := redis_pid(own_redis), signal.SIGSTOP)
        try:
            assert_unavailable(server, "a")
        finally:
            os.kill(pid, signal.SIGKILL)
        assert_recovers(server, "a")

        client.config_set("maxmemory", 1)
        assert_unavailable(server, "b")
        with server.socket("/v1/ws/observations") as writer:
            writer.send(json.dumps({"id": 1, "streams": ["b"], "values": [1]}))
            assert receive(writer)["status"] == 503
            with pytest.raises(ConnectionClosed, match="1013"):
                receive(writer)
        assert server.count("a") == 100
        client.config_set("maxmemory", 0)
        assert_recovers(server, "b")

        server.write("a", step()[100:])
        assert receive(subscriber)["index"] == 100
        client.config_set("maxmemory", 1)
        assert server.http.delete("/v1/streams/a").status_code == 204


def test_sigterm_finishes_the_request_in_flight(tmp_path):
    with Server("--data-dir", tmp_path) as server:

        def body():
            yield b'{"values": [1'
            assert server.http.get("/healthz").is_success  # so the request above has been begun
            server.process.terminate()
            wait_until(lambda: not listens(server))
            yield b", 2]}"

        url = f"{server.url}/v1/streams/a/observations"
        assert httpx.post(url, content=body(), trust_env=False).json()["accepted"] == 2
        assert server.process.wait(30) == 0
    with Server("--data-dir", tmp_path) as server:
        assert server.count("a") == 2


def listens(server):
    with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", server.port)):
        return True
    return False


def test_workers_do_not_outlive_a_killed_parent(redis_url):
    with Server("--workers", 2, redis_url=redis_url) as server:
        server.kill()
        wait_until(lambda: not listens(server))


def test_a_huge_request_does_not_stall_other_streams(server, name):
    many = {"streams": [f"{name}-{n}" for n in range(8000)], "values": [1] * 8000}
    for path, body in [
        (f"/v1/streams/{name}/observations?scores=false", {"values": step(length=500_000)}),
        ("/v1/observations", many),
    ]:
        content = json.dumps(body)
        with ThreadPoolExecutor(1) as pool:
            huge, meanwhile = pool.submit(server.http.post, path, content=content), 0
            while not huge.done():
                meanwhile += server.write(f"small-{name}", [1])["accepted"]
        assert huge.result().is_success
        assert meanwhile >= 6


def test_overload_is_shed_and_what_was_accepted_is_stored(redis_url, name):
    values = step(length=20_000)
    with (
        Server(redis_url=redis_url, max_queued_points=50_000) as server,
        ThreadPoolExecutor(12) as pool,
    ):
        statuses = list(
            pool.map(lambda _: server.post(name, values, scores=False).status_code, range(24))
        )
        assert set(statuses) == {200, 503}
        assert server.count(name) == 40_000 * statuses.count(200)


def test_counts_of_streams_snapshots_and_sockets_are_limited(own_redis):
    limits = {"max_streams": 2, "max_snapshots": 1, "max_sockets": 1, "cached_streams": 1}
    with Server(redis_url=own_redis, **limits) as server:
        body = {"streams": ["a", "b", "c"], "values": [1, 2, 3]}
        for _ in range(2):
            [rejected] = server.http.post("/v1/observations", json=body).json()["rejected"]
            assert (rejected["stream"], "max_streams" in rejected["reason"]) == ("c", True)
        assert server.http.put("/v1/streams/c").status_code == 409
        server.http.delete("/v1/streams/b")
        server.create("c")

        taken = server.http.post("/v1/streams/a/snapshots").json()
        assert server.http.post("/v1/streams/a/snapshots").status_code == 409
        restore = server.http.post("/v1/streams/a/restore", json={"snapshot": taken["id"]})
        assert (restore.status_code, server.count("a")) == (409, 2)

        with server.socket("/v1/ws/changes"), pytest.raises(InvalidStatus, match="503"):
            server.socket("/v1/ws/observations")
