import json
import time
from urllib.parse import parse_qs, quote

from tests.receiver import Receiver
from tests.servers import Server, wait_until
from tests.service.api.test_operations import samples


def answers(path, body):
    """A series that stepped 500 seconds ago, and is infinite once a minute."""
    form = {name: values[0] for name, values in parse_qs(body.decode()).items()}
    times = range(int(form["start"]), int(form["end"]) + 1, int(form["step"]))
    values = [[t, "+Inf" if t % 60 == 0 else str(5 + 5 * (t > answers.now - 500))] for t in times]
    return 200, json.dumps({"data": {"result": [{"metric": {"zone": "a"}, "values": values}]}})


def test_several_processes_poll_each_step_once_and_outlast_an_outage(own_redis):
    answers.now, name = time.time(), quote('p99{zone="a"}')
    with Receiver(lambda *_: 503) as prometheus:
        query = {"name": "p99", "url": prometheus.url, "query": "q", "step": 1, "delay": 0}
        query |= {"history": "20m", "labels": {"team": "x"}, "headers": {"X-Scope-OrgID": "1"}}
        with Server("--workers", 2, redis_url=own_redis, queries=json.dumps([query])) as server:
            wait_until(lambda: samples(server).get(("switchpoint_polls_total", "p99", "failed")))
            prometheus.answer = answers
            wait_until(lambda: len(prometheus.taken()) > 5)
        with Server(redis_url=own_redis, queries=json.dumps([query])) as server:
            polls = len(prometheus.taken())
            wait_until(lambda: len(prometheus.taken()) > polls + 1, 8)
            [change] = server.changes(name)
            assert (change["backfill"], change["alert"]) == (True, False)
            assert change["labels"] == {"zone": "a", "team": "x", "query": "p99"}
            assert server.count(name) >= 1180
            assert samples(server)["switchpoint_query_overdue_seconds", "p99"] < 5
    forms = [parse_qs(request.body.decode()) for request in prometheus.taken()]
    steps = [t for form in forms for t in range(int(form["start"][0]), int(form["end"][0]) + 1)]
    assert set(steps) == set(range(steps[0], steps[-1] + 1))
    assert len(steps) - len(set(steps)) <= 1  # one may be under way at the restart
    assert prometheus.taken()[0].headers["X-Scope-OrgID"] == "1"
