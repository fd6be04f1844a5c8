import contextlib
import json
import re
import resource
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from websockets.exceptions import ConnectionClosed

from tests.servers import Server

pytestmark = pytest.mark.e2e

MB = 1 << 20


def megabytes(server, field):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+)", status)[1]) // 1024


def test_input_past_the_limits_is_refused_under_a_memory_cap(redis_url, name):
    with Server(redis_url=redis_url) as server:
        post, path = server.http.post, f"/v1/streams/{name}/observations"
        cap = (megabytes(server, "VmData") + 700) * MB
        resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (cap, cap))

        def endless(to):
            return post(to, content=(b" " * MB for _ in range(200))).status_code

        with ThreadPoolExecutor(16) as pool:
            paths = [path, "/v1/observations", "/v1/snapshots", f"/v1/streams/{name}/restore"] * 4
            assert set(pool.map(endless, paths)) <= {413, 503}
        zeros = b"0," * (30 * MB)
        assert post(path, content=b'{"values": [' + zeros + b"0]}").status_code == 413
        assert (
            post("/v1/observations", content=b'{"streams": [' + zeros + b"0]}").status_code == 413
        )
        csv = {"Content-Type": "text/csv"}
        assert post(path, content=b"0\n" * (30 * MB), headers=csv).status_code == 413
        assert post(path, content=zeros, headers=csv).status_code == 413
        assert post(path, content=b"[" * (60 * MB)).status_code == 422
        names = [str(number) for number in range(900_000)]
        assert (
            post(
                "/v1/observations", json={"streams": names, "values": [0] * len(names)}
            ).status_code
            == 413
        )
        with server.socket("/v1/ws/observations") as socket:
            with contextlib.suppress(ConnectionClosed):
                socket.send(b" " * (9 * MB))
            with pytest.raises(ConnectionClosed):
                socket.recv(10)
        assert server.write(name, [1])["accepted"] == server.count(name) == 1


def test_memory_is_bounded_however_many_streams_there_are(own_redis):
    with Server(redis_url=own_redis, cached_streams=1000) as server:
        sizes = []
        for batch in range(12):
            body = {"streams": [f"{batch}-{n}" for n in range(2000)], "values": [1] * 2000}
            server.http.post("/v1/observations", content=json.dumps(body)).raise_for_status()
            sizes.append(megabytes(server, "VmRSS"))
        assert sizes[-1] - sizes[3] < 30
