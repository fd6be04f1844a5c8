from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from detector import detect
from tests.servers import START, Server, minutes, step, wait_until


def patch(server, name, body, status=200, headers=None, **query):
    response = server.http.patch(f"/v1/streams/{name}", json=body, params=query, headers=headers)
    assert response.status_code == status, response.text
    return response.json()


def indexes(changes):
    return [change["index"] for change in changes]


def test_labels_rule_and_threshold_apply_at_once_and_are_merged(server, other_server, name):
    server.create(name, labels={"old": name, "kept": "1"}, alert={"direction": "up"})
    server.write(name, step()[:103])
    body = {"labels": {"old": None, "new": name}, "alert": {"muted": True}, "threshold": 0.8}
    config = patch(other_server, name, body)["config"]
    assert (config["labels"], config["alert"]["direction"]) == ({"kept": "1", "new": name}, "up")
    [change] = server.write(name, step()[103:])["changes"]
    assert (change["index"], change["alert"], change["labels"]) == (100, False, config["labels"])
    assert server.get("/v1/streams", label=f"old={name}")["streams"] == []
    assert len(server.get("/v1/streams", label=f"new={name}")["streams"]) == 1
    assert patch(server, name, {"threshold": None})["config"]["threshold"] == 0.9


def test_a_stale_etag_changes_nothing(server, name):
    server.create(name)
    etag = server.http.get(f"/v1/streams/{name}").headers["etag"]
    server.write(name, [1, 2])
    assert patch(server, name, {"lag": 3}, headers={"If-Match": etag})["version"] == 2
    patch(server, name, {"lag": 4}, 412, headers={"If-Match": etag})
    assert patch(server, name, {"lag": 3})["version"] == 2


@pytest.mark.parametrize(
    "settings",
    [
        {"lag": 0},
        {"lag": 40},
        {"expected_runlength": 1000},
        {"model": "linear"},
        {"model": "gaussian", "prior": {"mu": 0, "kappa": 1, "alpha": 1, "beta": 1}},
    ],
)
def test_a_rebuilt_stream_goes_on_as_if_it_had_always_had_its_settings(server, name, settings):
    values, times = step(sizes=(0, 6, 14), length=200), minutes(600)
    before = server.write(name, values[:300], times[:300])["scores"]["score"]
    patch(server, name, settings)
    server.write(name, values[300:], times[300:])
    scores = np.array(server.scores(name)["score"], float)
    assert scores[:293].tolist() == before
    np.testing.assert_array_equal(scores[293:], detect(values, times, **settings).scores[293:])
    assert indexes(server.changes(name)) == [200, 400]


@pytest.mark.parametrize(("old", "new"), [("auto", "gaussian"), ("gaussian", "auto")])
@pytest.mark.parametrize("at", [101, 106, 109])
def test_a_change_that_is_under_way_at_the_swap_is_announced_once(server, name, old, new, at):
    server.create(name, model=old)
    server.write(name, step()[:at])
    patch(server, name, {"model": new})
    server.write(name, step()[at:])
    assert indexes(server.get("/v1/changes", stream=name)["changes"]) == [100]


def test_no_point_is_lost_while_models_are_rebuilt(server, other_server, name):
    server.create(name, retention=100_000)
    server.write(name, step(sizes=[0], length=60_000), scores=False)
    with ThreadPoolExecutor(2) as pool:
        patches = [pool.submit(patch, server, name, b) for b in ({"lag": 9}, {"timezone": "CET"})]
        sent = 0
        while not all(future.done() for future in patches):
            sent += other_server.write(name, [sent % 3 - 1])["accepted"]
    assert sorted(future.result()["version"] for future in patches) == [2, 3]
    scores = server.write(name, [0.0] * 20)["scores"]["score"]
    rows = server.scores(name, limit=100_000)
    assert rows["value"][60_000:-20] == [number % 3 - 1 for number in range(sent)]
    assert scores[-10:] == detect(rows["value"], lag=9).scores[-19:-9].tolist()


def test_a_cycle_longer_than_the_retention_is_not_forgotten(server, name):
    times = START + np.arange(0, 8 * 86_400, 300)
    values = np.random.default_rng(0).normal(30.0 * (times % 86_400 < 40_000))
    values[2100:] += 8
    server.create(name, retention=100)
    server.write(name, values[:1500].tolist(), times[:1500].tolist())
    patch(server, name, {"lag": 12, "expected_runlength": 500})
    reply = server.write(name, values[1500:].tolist(), times[1500:].tolist())
    assert indexes(reply["changes"]) == [2100]


def test_a_dry_run_shows_what_would_have_been_found_and_changes_nothing(server, name):
    values = step(sizes=(0, 0.6), length=1000)
    server.write(name, values)
    before = server.get(f"/v1/streams/{name}")
    found = patch(server, name, {"model": "gaussian"}, dry_run=True)["changes"]
    assert indexes(found) == [c.index for c in detect(values, model="gaussian").changes] != []
    assert server.get(f"/v1/streams/{name}") == before


def test_numbers_can_become_categories_and_levels_can_be_reordered(server, name):
    values = [5, 4, None, 5] * 100
    server.write(name, values)
    for body in (
        {"model": "categorical", "levels": [4, 5]},
        {"levels": [1, 5, 4]},
        {"model": "auto"},
    ):
        patch(server, name, body)
        values += [4]
        server.write(name, [4])
        assert server.scores(name)["value"] == values


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"model": "poisson"}, "index 1"),
        ({"lagg": None}, "lagg"),
        ({"lag": -1}, "lag"),
        ([], "object"),
    ],
)
def test_a_bad_update_names_its_cause_and_changes_nothing(server, name, body, cause):
    server.write(name, [1, 2.5])
    assert cause in patch(server, name, body, 422)["detail"]
    assert server.get(f"/v1/streams/{name}")["version"] == 1


@pytest.mark.parametrize("model", ["auto", "gaussian"])
@pytest.mark.parametrize("before", [0, 5, 100])
def test_a_reset_starts_a_regime_with_no_change(server, other_server, name, model, before):
    server.create(name, model=model)
    server.write(name, step()[:before])
    assert server.http.post(f"/v1/streams/{name}/reset").json()["pending"] == 0
    reply = other_server.write(name, step(sizes=(50, 58)))
    assert indexes(reply["changes"]) == [before + 100]
    assert None not in server.scores(name)["score"][:-7]
    assert indexes(patch(server, name, {"lag": 3}, dry_run=True)["changes"]) == [before + 100]


def test_templates_set_up_the_streams_that_writes_create(redis_url, tmp_path, name):
    (file := tmp_path / "switchpoint.toml").write_text(
        """
        [[templates]]
        name = "*.errors"
        settings = { model = "poisson", labels = { team = "web" } }

        [[templates]]
        labels = { env = "test" }
        settings = { alert = { muted = true } }
        """
    )
    with Server("--config", file, redis_url=redis_url) as server:
        names = [f"{name}.errors", f"{name}.test"]
        body = {"streams": names, "values": [1, 1], "labels": {"env": "test"}}
        server.http.post("/v1/observations", json=body).raise_for_status()
        server.write(f"{name}.usual", [1])
        configs = [stream["config"] for stream in server.get("/v1/streams", prefix=name)["streams"]]
    assert [(c["model"], c["alert"]["muted"], c["labels"]) for c in configs] == [
        ("poisson", False, {"team": "web", "env": "test"}),
        ("auto", True, {"env": "test"}),
        ("auto", False, {}),
    ]


def test_an_idle_stream_expires_and_a_busy_one_does_not(server, name):
    for which in ("busy", "idle"):
        server.create(f"{name}-{which}", expire_after=2)

    def only_the_busy_one_is_left():
        server.write(f"{name}-busy", [1])
        return len(server.get("/v1/streams", prefix=name)["streams"]) == 1

    wait_until(only_the_busy_one_is_left)
    assert server.get(f"/v1/streams/{name}-busy")["config"]["expire_after"] == 2


def test_an_update_repeats_every_reset(server, name):
    for level, length in ((10, 200), (20, 15)):
        server.write(name, step(sizes=[level], length=length))
        server.http.post(f"/v1/streams/{name}/reset")
    server.write(name, step(sizes=[20], length=5))
    assert patch(server, name, {}, dry_run=True)["changes"] == []
    assert patch(server, name, {"lag": 8})["change_count"] == 0


def test_points_past_the_retention_play_no_part_in_an_update(server, name):
    server.create(name, retention=10)
    server.write(name, [3] * 200 + [1.5] + [3] * 100)
    patch(server, name, {"model": "poisson", "retention": 1000})
    patch(server, name, {"lag": 2})
    assert server.scores(name)["index"] == list(range(291, 301))


def test_an_update_keeps_what_it_does_not_name(server, name):
    server.create(name, period=86_400)
    assert patch(server, name, {"model": None})["config"]["period"] == 86_400
    prior = {"mu": 0, "kappa": 1, "alpha": 1, "beta": 1}
    patch(server, name, {"model": "gaussian", "prior": prior})
    assert patch(server, name, {"prior": {"mu": 7}})["config"]["prior"] == prior | {"mu": 7}
