import json
import os
import signal
import subprocess

import httpx
import pytest

from service.cli.client import Client
from service.cli.sending import Sender
from service.files.series import ManyOptions
from tests import EXAMPLES
from tests.servers import COMMAND, Server, free_port, minutes, step, wait_until
from tests.service.cli.test_detect import run

PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


def test_a_file_can_be_sent_twice(server, name):
    words = ("send", EXAMPLES / "latency.csv", "--stream", name, "--url", server.url, "--backfill")
    first, second = run(*words), run(*words)
    assert (first.stdout.count("\n"), "480 points sent" in first.stderr) == (2, True)
    assert "0 points sent" in second.stderr
    assert "480 there already" in second.stderr
    assert [change["alert"] for change in server.changes(name)] == [False, False]


def test_each_group_is_a_stream_in_its_own_time_zone(server, name):
    server.create(f"{name}.parse", timezone="Asia/Tokyo")
    words = ("--group-by", "benchmark", "--stream", f"{name}.", "--url", server.url)
    run("send", EXAMPLES / "benchmarks.csv", *words).check_returncode()
    found = {
        s["name"]: s["last_timestamp"] for s in server.get("/v1/streams", prefix=name)["streams"]
    }
    assert found[f"{name}.parse"] == "2026-04-01T15:00:00Z"
    assert found[f"{name}.render"] == found[f"{name}.startup"] == "2026-04-02T00:00:00Z"


def test_late_rows_are_refused_unless_they_are_passed_over(server, name):
    server.write(name, [1], minutes(1, 5))
    text = "".join(f"{time},7\n" for time in minutes(9))
    words = ("send", "-", "--stream", name, "--url", server.url)
    refused = run(*words, text=text)
    assert (refused.returncode, "--resume" in refused.stderr) == (2, True)
    assert "4 points sent" in run(*words, "--resume", text=text).stderr  # one ties with the newest
    assert "needs times" in run(*words, "--resume", text="1\n2\n").stderr


@pytest.mark.parametrize(
    ("batches", "values", "refused"),
    [
        (
            [b"1000\n990\n", b"1,234.0\n1,235.0\n1,236.0\n", b"error: timeout\n"],
            [1000, 990, 1234, 1235, 1236],
            1,
        ),
        ([b"1000\n990\n", b"1,234\n1,235\n"], [1000, 990], 2),  # thousands, or a decimal comma?
        ([b"day;v\n13/01/2026;1.234,5\n", b"01/02/2026;1.250\n"], [1234.5, 1250], 0),
        ([b'{"ts": 1700000010, "v": 1}\n', b'{"v": 2}\n{"ts": 1700000020}\n'], [1, None], 1),
    ],
)
def test_a_pipes_later_lines_are_read_as_its_first_were(server, name, batches, values, refused):
    sender = Sender(Client(server.url, None, 60), ManyOptions(), name, None, False, False)
    sender.follow(batches)
    assert (server.scores(name)["value"], sender.refused) == (values, refused)


def test_a_pipe_is_followed_and_watched_through_a_restart(own_redis):
    port, values = free_port(), step(0, (0, 9, 30), 60)
    url, lines = f"http://127.0.0.1:{port}", [f"{value}\n" for value in values]
    first = Server("--port", port, redis_url=own_redis)
    with (
        subprocess.Popen([COMMAND, "watch", "--json", "--url", url], **PIPES) as watch,
        subprocess.Popen([COMMAND, "send", "--url", url], stdin=subprocess.PIPE, **PIPES) as send,
    ):

        def pipe(some):
            send.stdin.write("".join(some))
            send.stdin.flush()

        try:
            assert "watching" in watch.stderr.readline()
            pipe(["load\n", *lines[:100]])
            assert json.loads(watch.stdout.readline())["index"] == 60
            first.kill()
            pipe([*lines[100:150], "oops\n", *lines[150:]])
            with Server("--port", port, redis_url=own_redis) as second:
                assert json.loads(watch.stdout.readline())["index"] == 120
                _, said = send.communicate(timeout=60)
                assert second.scores("load")["value"] == values
            assert (send.returncode, "not sent: 'oops'" in said) == (2, True)
            watch.send_signal(signal.SIGINT)
            assert "--after 2" in watch.communicate(timeout=30)[1]
        finally:
            watch.kill()
            send.kill()


@pytest.mark.parametrize("command", [["watch"], ["send", EXAMPLES / "latency.csv"]])
def test_a_missing_service_or_key_gets_one_line(own_redis, command):
    with Server(redis_url=own_redis, api_key="k") as server:
        locked = run(*command, "--url", server.url)
    absent = run(*command, "--url", server.url)
    for done, words in ((locked, "SWITCHPOINT_API_KEY"), (absent, "switchpoint serve")):
        assert (done.returncode, done.stderr.count("\n"), words in done.stderr) == (2, 1, True)


def test_the_demo_is_lively_and_keeps_away_from_a_real_store(own_redis):
    variables = os.environ | {"SWITCHPOINT_REDIS_URL": own_redis}
    with subprocess.Popen([COMMAND, "demo", "--port", "0"], env=variables, **PIPES) as demo:
        try:
            url = demo.stderr.readline().split()[1]
            with httpx.Client(base_url=url, trust_env=False) as http:
                assert len(http.get("/v1/changes").json()["changes"]) > 15
                count = http.get("/v1/streams/orders").json()["count"]
                wait_until(lambda: http.get("/v1/streams/orders").json()["count"] > count)
        finally:
            demo.terminate()
    with Server(redis_url=own_redis) as real:
        assert real.get("/v1/streams")["total"] == 0
