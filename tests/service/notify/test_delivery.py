import base64
import json
import subprocess
from datetime import datetime

import numpy as np
import pytest
from standardwebhooks import Webhook

from tests.receiver import Receiver
from tests.servers import COMMAND, START, Server, minutes, step, wait_until
from tests.service.api.test_operations import samples

SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()


@pytest.fixture
def receiver():
    with Receiver() as running:
        yield running


def hook(receiver, name, **route):
    return {"name": name, "webhook": f"{receiver.url}/{name}", "secret": SECRET} | route


def serving(url, *routes, **settings):
    return Server(redis_url=url, routes=json.dumps(routes), **settings)


def notified(receiver, path, count):
    wait_until(lambda: len(receiver.taken(path)) >= count)
    return [request.json["data"] for request in receiver.taken(path)]


def test_a_year_of_backfill_is_silent_and_a_live_step_is_one_signed_webhook(own_redis, receiver):
    values = step(0, (10, 30, 10, 50), 122)
    days = [START + 86_400 * day for day in range(len(values))]
    with serving(own_redis, hook(receiver, "ops")) as server:
        server.write("a b", values[:365], days[:365], backfill=True)
        [change] = server.write("a b", values[365:], days[365:])["changes"]
        [sent] = notified(receiver, "/ops", 1)
        assert len(server.changes("a b")) == 3
    assert sent == change | {"url": f"{server.url}/#/streams/a%20b?change={change['id']}"}
    [request] = receiver.requests
    assert Webhook(SECRET).verify(request.body, request.headers)["type"] == "change.detected"
    assert request.headers["webhook-id"] == change["id"]


def test_each_route_has_its_own_labels_size_and_cool_down(own_redis, receiver):
    routes = [
        hook(receiver, "team", labels={"team": "a"}),
        hook(receiver, "large", min_relative_change=0.5),
        hook(receiver, "calm", cooldown="4h"),
    ]
    values = step(0, (100, 120, 300, 800), 150)
    with serving(own_redis, *routes) as server:
        server.create("x", labels={"team": "a"})
        for start in range(0, 600, 100):
            server.write("x", values[start : start + 100], minutes(100, start))
        server.write("y", step(0, (10, 30)))
        found = {
            name: [(c["stream"], c["index"]) for c in notified(receiver, f"/{name}", 3)]
            for name in ("team", "large", "calm")
        }
    assert found == {
        "team": [("x", 150), ("x", 300), ("x", 450)],
        "large": [("x", 300), ("x", 450), ("y", 100)],
        "calm": [("x", 150), ("x", 450), ("y", 100)],
    }


def test_a_dead_destination_holds_up_nothing_and_loses_nothing_through_a_kill(own_redis, receiver):
    receiver.answer = lambda path, _: 503 if path == "/dead" else 200
    routes = hook(receiver, "dead"), hook(receiver, "live")
    first = serving(own_redis, *routes)
    ids = [first.write(f"s{n}", step())["changes"][0]["id"] for n in range(3)]
    assert [change["id"] for change in notified(receiver, "/live", 3)] == ids
    wait_until(lambda: samples(first)["switchpoint_destination_up", "dead"] == 0)
    wait_until(lambda: samples(first)["switchpoint_destination_backlog", "live"] == 0)
    assert samples(first)["switchpoint_destination_backlog", "dead"] == 3
    first.kill()
    receiver.answer = lambda *_: 200
    with serving(own_redis, *routes) as second, serving(own_redis, *routes):
        assert [change["id"] for change in notified(receiver, "/dead", 3)] == ids
        wait_until(lambda: samples(second)["switchpoint_destination_up", "dead"] == 1)
    assert len(receiver.taken("/live")) == len(receiver.taken("/dead")) == 3
    assert {r.headers["webhook-id"] for r in receiver.requests if r.status == 503} == {ids[0]}


def test_a_message_that_is_never_accepted_does_not_block_the_next(own_redis, receiver):
    receiver.answer = lambda _, body: 400 if b"poison" in body else 200
    with serving(own_redis, hook(receiver, "ops")) as server:
        server.write("poison", step())
        server.write("fine", step())
        assert [change["stream"] for change in notified(receiver, "/ops", 1)] == ["fine"]
        assert samples(server)["switchpoint_notifications_total", "ops", "dropped"] == 1


def test_a_name_cannot_mention_anyone_in_slack(own_redis, receiver):
    route = {"name": "chat", "webhook": receiver.url, "format": "slack"}
    with serving(own_redis, route, public_url="https://changes.example/") as server:
        server.write("<!channel>", step())
        [request] = wait_until(receiver.taken)
    assert request.json["text"].startswith("&lt;!channel&gt; rose")
    assert "<https://changes.example/#/streams/%3C%21channel%3E?change=" in request.json["text"]


def test_every_replica_gets_an_alert_again_while_it_holds(own_redis, receiver):
    route = {"name": "am", "alertmanager": [f"{receiver.url}/{n}" for n in (1, 2)], "hold": 8}
    with serving(own_redis, route) as server:
        server.create("cpu", labels={"k8s.pod": "p", "kind": "x", "__name__": "m", "9": "n"})
        server.write("cpu", (100 + np.array(step(0, (0, 50)))).tolist(), minutes(200))
        for replica in (1, 2):
            wait_until(lambda n=replica: len(receiver.taken(f"/{n}/api/v2/alerts")) > 1)
    [alert], [again] = (request.json for request in receiver.taken("/1")[:2])
    assert alert == again
    expected = {"stream": "cpu", "kind": "level", "exported_kind": "x", "k8s_pod": "p", "_9": "n"}
    assert expected.items() | {("metric", "m")} <= alert["labels"].items()
    assert float(alert["annotations"]["relative_change"]) == pytest.approx(0.5, abs=0.03)
    starts, ends = (datetime.fromisoformat(alert[key]) for key in ("startsAt", "endsAt"))
    assert (ends - starts).total_seconds() == pytest.approx(8, abs=0.01)


@pytest.mark.parametrize(
    ("route", "words"),
    [
        ('webhook = "http://127.0.0.1/hush"', "secret: a webhook needs one"),
        ('webhook = "ftp://127.0.0.1/hush"', "starts with http"),
        ('webhook = "http://127.0.0.1"\nsecret = "hush"', "24 random bytes"),
        ("", "either `alertmanager` or `webhook`"),
    ],
)
def test_a_bad_route_stops_the_start_and_shows_no_secret(tmp_path, route, words):
    (tmp_path / "a.toml").write_text(f'[[routes]]\nname = "a"\n{route}')
    done = subprocess.run(
        [COMMAND, "serve", "--config", tmp_path / "a.toml"], capture_output=True, text=True
    )
    assert (done.returncode, words in done.stderr, "hush" in done.stderr) == (2, True, False)
