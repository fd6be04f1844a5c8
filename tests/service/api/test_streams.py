from urllib.parse import quote

import numpy as np
import pytest
import redis

from detector import detect
from tests.servers import START, minutes, step


def test_creating_twice_is_harmless_and_other_settings_conflict(server, name):
    path, config = f"/v1/streams/{name}", {"lag": 3, "labels": {"region": "eu"}}
    assert server.http.put(path, json=config).status_code == 201
    assert server.http.put(path, json=config).status_code == 200
    conflict = server.http.put(path, json=config | {"lag": 4})
    assert (conflict.status_code, conflict.json()["detail"][-3:]) == (409, "lag")
    stream = server.get(path)
    assert (stream["count"], stream["status"], stream["warmup_left"]) == (0, "warming_up", 20)
    assert stream["config"].items() >= config.items()


def test_a_running_stream_shows_its_regime_forecast_and_run_length(server, name):
    server.write(name, step())
    stream = server.get(f"/v1/streams/{name}")
    assert (stream["status"], stream["pending"], stream["change_count"]) == ("running", 7, 1)
    assert stream["regime"]["level"] == pytest.approx(5, abs=0.5)
    assert stream["forecast"]["interval"] == pytest.approx([3, 7], abs=0.7)
    posterior = server.get(f"/v1/streams/{name}/run-length")
    assert posterior["run_length"][np.argmax(posterior["probability"])] == 99


def test_deleting_leaves_no_key_and_ids_are_not_reused(server, other_server, redis_url, name):
    server.create(name, labels={"of": name})
    [first] = server.write(name, step(), key="k")["changes"]
    assert other_server.http.delete(f"/v1/streams/{name}").status_code == 204
    assert server.http.get(f"/v1/streams/{name}").status_code == 404
    assert server.http.delete(f"/v1/streams/{name}").status_code == 404
    with redis.Redis.from_url(redis_url) as client:
        assert client.keys(f"*{name}*") == []
        assert not any(name.encode() in entry for entry in index_entries(client))
    [second] = server.write(name, step(), key="k")["changes"]
    assert (server.count(name), second["id"] == first["id"]) == (200, False)


def index_entries(client):
    keys = client.keys("*:names") + client.keys("*:labels")
    return [entry for key in keys for entry in client.zrange(key, 0, -1)]


@pytest.mark.parametrize(
    "odd",
    ['cpu{host="a/b"}', "a/scores", "100%", "%2F", "<img onerror=x>", "größe ü", "{0}:x", "a?b#c"],
)
def test_any_printable_name_works_in_paths_and_bodies(server, name, odd):
    full = name + odd
    server.http.post("/v1/observations", json={"streams": [full], "values": [1]})
    server.write(quote(full, safe=""), [2])
    stream = server.get(f"/v1/streams/{quote(full, safe='')}")
    assert (stream["name"], stream["count"]) == (full, 2)


def test_listing_pages_in_order_and_filters(server, name):
    names = [f"{name}-{number:04}" for number in range(1500)]
    for number in range(6):
        server.create(names[number], labels={"of": name, "even": str(number % 2 == 0)})
    server.http.post("/v1/observations", json={"streams": names, "values": [1] * 1500})
    seen, query = [], {"prefix": name, "limit": 700}
    while True:
        page = server.get("/v1/streams", **query)
        seen += [stream["name"] for stream in page["streams"]]
        if not (cursor := page["cursor"]):
            break
        query["after"] = cursor
    assert seen == names
    page = server.get("/v1/streams", label=[f"of={name}", "even=True"], limit=2)
    assert [stream["name"] for stream in page["streams"]] == names[0:4:2]
    rest = server.get("/v1/streams", label=[f"of={name}", "even=True"], after=page["cursor"])
    assert ([stream["name"] for stream in rest["streams"]], rest["cursor"]) == ([names[4]], None)


def test_stored_scores_can_be_read_by_time_and_by_index(server, name):
    values = step(length=600)
    server.write(name, values, minutes(1200))
    rows = server.scores(name)
    assert rows["value"] == values
    np.testing.assert_array_equal(
        np.array(rows["score"], float), detect(values, minutes(1200)).scores
    )
    assert rows["updated_at"][-7:] == [None] * 7
    assert rows["timestamp"][0] == "2023-11-14T22:13:20Z"
    for query, expected in [
        ({"start": START + 60 * 500, "end": rows["timestamp"][900]}, range(500, 901)),
        ({"start": START + 60 * 127, "limit": 300}, range(127, 427)),
        ({"start": "2023-11-14T23:14:20+01:00", "limit": 1}, [1]),
        ({"from_index": 1000}, range(1000, 1200)),
        ({"from_index": 255, "limit": 130}, range(255, 385)),
        ({"from_index": -3}, range(1197, 1200)),
        ({"end": START - 1}, []),
        ({"from_index": 5000}, []),
    ]:
        assert server.scores(name, **query)["index"] == list(expected)


def test_scores_come_as_csv_on_request(server, name):
    server.write(name, [1.5, None], minutes(2))
    path = f"/v1/streams/{name}/scores"
    text = server.http.get(path, headers={"Accept": "text/csv"}).text
    assert text == server.http.get(path, params={"format": "csv"}).text
    assert text.splitlines() == [
        "index,timestamp,value,score,outlier,updated_at",
        "0,2023-11-14T22:13:20Z,1.5,,,",
        "1,2023-11-14T22:14:20Z,,,,",
    ]


@pytest.mark.parametrize("retention", [1, 128, 300])
def test_points_past_the_retention_go_and_changes_stay(server, redis_url, name, retention):
    server.create(name, retention=retention)
    server.write(name, step())
    for _ in range(10):
        server.write(name, step(sizes=[5], length=333))
    assert server.scores(name)["index"] == list(range(3530 - retention, 3530))
    assert server.scores(name, limit=1)["index"] == [3530 - retention]
    assert server.changes(name)[0]["index"] == 100
    with redis.Redis.from_url(redis_url) as client:
        assert client.zcard(*client.keys(f"*:blocks:{name}")) <= 3


def test_a_long_run_of_missing_values_stays_bounded(server, other_server, redis_url, name):
    server.create(name, retention=100)
    server.write(name, step()[:100])
    for _ in range(4):
        server.write(name, [None] * 10_000)
    assert server.scores(name, limit=1)["index"] == [40_000]
    with redis.Redis.from_url(redis_url) as client:
        assert client.strlen(*client.keys(f"*:tail:{name}")) < 80_000
    [change] = other_server.write(name, step()[100:])["changes"]
    assert change["index"] == 40_100
    assert server.scores(name, limit=1)["score"][0] > 0.9


def test_a_streams_changes_are_paged(server, name):
    server.write(name, step(sizes=(0, 20, 50, 90), length=200))
    path = f"/v1/streams/{name}/changes"
    first = server.get(path, limit=2)
    second = server.get(path, after=first["cursor"])
    assert [c["index"] for c in first["changes"] + second["changes"]] == [200, 400, 600]
    assert server.get(path, after=second["cursor"]) == {"changes": [], "cursor": second["cursor"]}
    server.http.delete(f"/v1/streams/{name}")
    server.create(name)
    assert server.http.get(path, params={"after": first["cursor"]}).status_code == 410


def test_names_are_searched_in_pages_with_their_last_values(server, name):
    for number in range(12):
        server.write(f"{name}-{number:02}-{'Odd' if number % 2 else 'even'}", [0, None, number])
    query = {"search": f"ODD {name}", "limit": 4, "recent": 2}
    first = server.get("/v1/streams", **query)
    second = server.get("/v1/streams", after=first["cursor"], **query)
    assert [s["recent"] for s in first["streams"] + second["streams"]] == [
        [None, n] for n in range(1, 12, 2)
    ]
    assert second["cursor"] is None


def test_the_heat_map_is_the_posterior_that_each_point_had(server, name):
    server.write(name, step()[:130])
    then = server.get(f"/v1/streams/{name}/run-length")
    server.write(name, step()[130:])
    heat = server.get(f"/v1/streams/{name}/run-length/history", from_index=120, to_index=129)
    assert heat["index"] == list(range(120, 130))
    chances = dict(zip(then["run_length"], then["probability"], strict=True))
    assert heat["run_length"][:2] == [0, 1]
    expected = [chances.get(length, 0) for length in heat["run_length"]]
    assert [row[-1] for row in heat["probability"]] == pytest.approx(expected, abs=1e-5)


def test_the_feed_can_start_near_its_end(server, name):
    changes = server.write(name, step(0, (0, 9, 30)))["changes"]
    assert server.get("/v1/changes", recent=1)["changes"] == changes[-1:]
    assert server.get("/v1/changes", recent=0)["changes"] == []
