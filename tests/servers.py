"""Real servers for tests to talk to."""

import contextlib
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from socket import create_server

import httpx
import numpy as np
import redis
from websockets.sync.client import connect

COMMAND = str(Path(sys.executable).with_name("switchpoint"))
START = 1_700_000_000


def step(seed=0, sizes=(0, 5), length=100):
    """Unit Gaussian noise around each level in turn."""
    levels = np.repeat(sizes, length)
    return (levels + np.random.default_rng(seed).normal(size=len(levels))).tolist()


def minutes(count, first=0):
    return [START + 60 * index for index in range(first, first + count)]


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return result


def free_port():
    with create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def redis_pid(url):
    """The process id of a server that a test started, once it answers."""

    def ask():
        with contextlib.suppress(redis.ConnectionError), redis.Redis.from_url(url) as client:
            return client.info()["process_id"]

    return wait_until(ask)


def receive(socket, seconds=20):
    return json.loads(socket.recv(seconds))


class Server:
    """`switchpoint serve` on a free port. Keywords become SWITCHPOINT_* variables."""

    def __init__(self, *flags, command=(COMMAND,), cwd=None, **settings):
        variables = {f"SWITCHPOINT_{name.upper()}": str(value) for name, value in settings.items()}
        self.process = subprocess.Popen(
            [*command, "serve", *["--port", "0"] * ("--port" not in flags), *map(str, flags)],
            env=os.environ | variables,
            cwd=cwd,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.url = re.search(r"http://\S+\d", self.process.stdout.readline())[0]
        self.port = int(self.url.rpartition(":")[2])
        self.http = httpx.Client(base_url=self.url, timeout=120, trust_env=False)
        self.http.get("/healthz").raise_for_status()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self.http.close()
        self.process.terminate()
        self.process.wait(60)
        self.process.stdout.close()

    def kill(self):
        self.process.kill()
        self.stop()

    def socket(self, path, **options):
        return connect("ws" + self.url.removeprefix("http") + path, proxy=None, **options)

    def get(self, path, **query):
        return self.http.get(path, params=query).raise_for_status().json()

    def create(self, name, **config):
        return self.http.put(f"/v1/streams/{name}", json=config).raise_for_status().json()

    def post(self, name, values, timestamps=None, key=None, **query):
        return self.http.post(
            f"/v1/streams/{name}/observations",
            content=json.dumps({"values": values, "timestamps": timestamps}),
            params=query,
            headers={"Idempotency-Key": key} if key else {},
        )

    def write(self, *arguments, **options):
        response = self.post(*arguments, **options)
        assert response.status_code == 200, response.text
        return response.json()

    def submit(self, kind, data, **options):
        body = {"kind": kind, "data": data if "stream" in data else {"columns": data}}
        response = self.http.post("/v1/jobs", json=body | {"options": options})
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def job(self, job_id, *statuses):
        """The job, once it has one of these statuses, or by default once it has ended."""
        wanted = statuses or ("succeeded", "failed", "cancelled")

        def look():
            job = self.get(f"/v1/jobs/{job_id}")
            return job["status"] in wanted and job

        return wait_until(look, 240)

    def result(self, job_id):
        job = self.job(job_id)
        assert job["status"] == "succeeded", job
        return self.get(f"/v1/jobs/{job_id}/result")

    def count(self, name):
        return self.get(f"/v1/streams/{name}")["count"]

    def scores(self, name, **query):
        return self.get(f"/v1/streams/{name}/scores", **query)

    def changes(self, name):
        return self.get(f"/v1/streams/{name}/changes")["changes"]
