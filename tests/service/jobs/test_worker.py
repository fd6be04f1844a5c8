import contextlib
import os
import signal
import subprocess

import numpy as np
import psutil
import pytest
import redis

from tests.servers import COMMAND, Server, step, wait_until


def slow_job(server, draws=40_000):
    """At the most draws, it takes many seconds."""
    rng = np.random.default_rng(0)
    data = {"y": rng.integers(0, 3, 60_000).tolist(), "x": rng.random(60_000).tolist()}
    return server.submit("ordinal", data, draws=draws)


def fits_of(pid):
    """The processes that a worker of ours is running fits in: its fork server's children."""
    return [
        grandchild
        for child in psutil.Process(pid).children()
        for grandchild in child.children()
        if "forkserver" in " ".join(child.cmdline())
    ]


def under_way(server, job_id, attempt=1):
    def look():
        job = server.get(f"/v1/jobs/{job_id}")
        return job["attempts"] == attempt and 0 < job["progress"] < 1

    wait_until(look, 120)


@contextlib.contextmanager
def worker(url):
    with subprocess.Popen(
        [COMMAND, "worker", "--redis-url", url], stdout=subprocess.PIPE
    ) as process:
        assert b"waiting for jobs" in process.stdout.readline()
        try:
            yield process
        finally:
            process.terminate()


@pytest.fixture
def server(own_redis):
    """The only worker on its store."""
    with Server(redis_url=own_redis) as running:
        yield running


@pytest.fixture
def front(own_redis):
    """A server that runs no jobs."""
    with Server(redis_url=own_redis, job_slots=0, max_open_jobs=2) as running:
        yield running


def test_a_cancel_kills_the_fit_which_yields_to_ingest(server, name):
    under_way(server, job_id := slow_job(server))
    [process] = fits_of(server.process.pid)
    assert process.nice() == 19
    assert server.write(name, step())["accepted"] == 200
    assert server.http.delete(f"/v1/jobs/{job_id}").status_code == 204
    wait_until(lambda: not process.is_running())
    assert server.job(job_id)["status"] == "cancelled"
    assert server.http.get(f"/v1/jobs/{job_id}/result").status_code == 409


def test_jobs_wait_for_a_worker_up_to_a_limit(front, own_redis):
    cancelled, kept = (front.submit("changepoints", {"y": step()}) for _ in range(2))
    body = {"kind": "changepoints", "data": {"columns": {"y": step()}}}
    assert "max_open_jobs" in front.http.post("/v1/jobs", json=body).json()["detail"]
    front.http.delete(f"/v1/jobs/{cancelled}")
    with worker(own_redis):
        assert front.result(kept)["changes"][0]["index"] == 100
    assert front.job(cancelled)["attempts"] == 0


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_the_job_of_a_worker_that_ends_runs_again(front, own_redis, how):
    job_id = slow_job(front, 4000)
    with worker(own_redis) as first:
        under_way(front, job_id)
        [process] = fits_of(first.pid)
        first.send_signal(how)
        wait_until(lambda: not process.is_running())
    with worker(own_redis):
        assert front.result(job_id)["rows_used"] == 60_000
    assert front.job(job_id)["attempts"] == 2


def test_a_job_that_keeps_dying_fails_with_the_reason(server):
    job_id = slow_job(server)
    for attempt in (1, 2, 3):
        under_way(server, job_id, attempt)
        os.kill(fits_of(server.process.pid)[0].pid, signal.SIGKILL)
    job = server.job(job_id)
    assert job["status"] == "failed"
    assert "3 attempts" in job["error"]
    assert "SIGKILL" in job["error"]


@pytest.mark.parametrize("limit", [{"job_seconds": 1}, {"job_memory": 1 << 20}], ids=str)
def test_a_job_past_a_limit_fails_and_names_it(own_redis, limit):
    with Server(redis_url=own_redis, **limit) as server:
        job = server.job(slow_job(server))
        assert job["status"] == "failed"
        assert next(iter(limit)) in job["error"]


def test_ended_jobs_are_kept_up_to_a_number_and_an_age(own_redis):
    with Server(redis_url=own_redis, jobs_kept=1, job_retention=4) as server:
        server.result(first := server.submit("changepoints", {"y": step()}))
        server.result(second := server.submit("changepoints", {"y": step()}))
        wait_until(lambda: server.http.get(f"/v1/jobs/{first}").status_code == 404, 3)
        assert [job["id"] for job in server.get("/v1/jobs")["jobs"]] == [second]
        wait_until(lambda: not server.get("/v1/jobs")["jobs"])
    with redis.Redis.from_url(own_redis) as client:
        assert not client.keys(f"*{first}*") + client.keys(f"*{second}*")
