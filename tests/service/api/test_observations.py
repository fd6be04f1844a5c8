import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from detector import detect
from tests.servers import START, minutes, step


@pytest.mark.parametrize("size", [1, 7, 200])
def test_any_batching_over_two_processes_gives_the_detectors_result(
    server, other_server, name, size
):
    values, times, scores, changes = step(), minutes(200), [], []
    values[50] = values[98] = None
    for turn, start in enumerate(range(0, 200, size)):
        process = (server, server, other_server)[turn % 3]
        reply = process.write(name, values[start : start + size], times[start : start + size])
        assert reply["scores"]["index"] == list(
            range(len(scores), len(scores) + len(reply["scores"]["score"]))
        )
        scores += reply["scores"]["score"]
        changes += reply["changes"]
    expected = detect(values, times)
    np.testing.assert_array_equal(np.array(scores, float), expected.scores[:193])
    assert [c["probability"] for c in changes] == [c.probability for c in expected.changes]
    assert changes == server.changes(name)


def test_a_change_is_described_in_full(server, name):
    server.create(name, labels={"region": "eu"}, timezone="Europe/Paris")
    [change] = server.write(name, [120] * 30 + [180] * 30, minutes(60), scores=False)["changes"]
    assert change["summary"] == f"{name} rose 50%, from 120 to 180, at 23:43 CET on 14 November"
    assert change["timestamp"] == "2023-11-14T22:43:20Z"
    assert (change["labels"], change["alert"], change["kind"]) == ({"region": "eu"}, True, "level")
    assert change["relative_change"] == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("levels", "rule", "alerts"),
    [
        ((10, 20, 10), {"direction": "up"}, [True, False]),
        ((10, 20, 10), {"direction": "down"}, [False, True]),
        ((100, 101, 130), {"min_relative_change": 0.05}, [False, True]),
        ((100, 101, 130), {"min_change": 2}, [False, True]),
        ((10, 20, 10), {"muted": True}, [False, False]),
    ],
)
def test_every_change_is_stored_and_the_rule_picks_the_alerts(server, name, levels, rule, alerts):
    server.create(name, alert=rule)
    server.write(name, (np.multiply(step(sizes=np.multiply(levels, 5)), 0.2)).tolist())
    assert [change["alert"] for change in server.changes(name)] == alerts


def test_backfill_stores_changes_without_alerting(server, name):
    values = step(sizes=(0, 8, 20), length=200)
    server.write(name, values[:400], minutes(400), backfill=True)
    server.write(name, values[400:], minutes(200, 400))
    assert [change["alert"] for change in server.changes(name)] == [False, True]
    alerts = server.get("/v1/changes", stream=name, alerts=True)["changes"]
    assert [change["index"] for change in alerts] == [400]


def test_points_sent_again_are_counted_duplicates(server, other_server, name):
    values, times = step(length=500), minutes(1000)
    values[3] = None
    server.write(name, values[:620], times[:620])
    reply = other_server.write(name, values[:620], times[:620])
    assert (reply["accepted"], reply["duplicates"], reply["changes"]) == (0, 620, [])
    reply = server.write(name, values, times)
    assert (reply["accepted"], reply["duplicates"]) == (380, 620)
    assert server.scores(name)["value"] == values
    assert len(server.changes(name)) == 1


def test_a_request_is_put_in_time_order_and_ties_are_kept(server, name):
    server.write(name, [3, 1, 2, 2], [START + 2, START, START + 1, START + 1])
    assert server.write(name, [3, 4], [START + 2] * 2)["duplicates"] == 1
    assert server.write(name, [4, 4], [START + 2] * 2, key="ties")["accepted"] == 2
    assert server.scores(name)["value"] == [1, 2, 2, 3, 4, 4, 4]


def test_a_late_point_refuses_its_whole_part(server, name):
    server.write(name, step(length=200), minutes(400))
    late = server.post(name, [1, 2], [START + 60 * 400, START + 60])
    assert (late.status_code, late.json()["row"]) == (409, 1)
    assert "late" in late.json()["detail"]
    assert server.count(name) == 400


def test_a_point_far_ahead_of_the_clock_is_refused(server, name):
    ahead = server.post(name, [1], [time.time() + 700])
    assert (ahead.status_code, "10 minutes ahead" in ahead.text) == (422, True)
    assert server.http.get(f"/v1/streams/{name}").status_code == 404
    server.write(name, [1], [time.time() + 500])


def test_points_without_timestamps_are_never_late_duplicates_or_backwards(server, name):
    server.write(name, [1], [time.time() + 300])
    assert [server.write(name, [1, 1])["accepted"] for _ in range(2)] == [2, 2]
    stamps = server.scores(name)["timestamp"]
    assert stamps == stamps[:1] * 5


@pytest.mark.parametrize("size", [1, 2, 6])
def test_row_order_decides_in_a_repeated_hour(server, name, size):
    server.create(name, timezone="America/New_York")
    walls = [
        f"2023-11-05T{clock}" for clock in ("00:30", "01:00", "01:30", "01:00", "01:30", "02:00")
    ]
    for start in range(0, 6, size):
        for _ in range(2):  # and a retry of each request is harmless
            server.write(name, list(range(start, start + size)), walls[start : start + size])
    utc = [stamp[11:16] for stamp in server.scores(name)["timestamp"]]
    assert utc == ["04:30", "05:00", "05:30", "06:00", "06:30", "07:00"]


def test_hourly_points_sent_singly_cross_a_repeated_hour(server, name):
    server.create(name, timezone="America/New_York")
    for value, hour in enumerate((0, 1, 1, 2)):
        server.write(name, [value], [f"2023-11-05T0{hour}:00"])
    assert [stamp[11:13] for stamp in server.scores(name)["timestamp"]] == ["04", "05", "06", "07"]


def test_a_retry_with_a_key_gets_the_first_answer_and_applies_nothing(server, other_server, name):
    first = server.write(name, step(), key="once")
    server.write(name, [5.0] * 3)
    assert other_server.write(name, step(), key="once") == first | {"replayed": True}
    assert server.write(name, step(), key="once") == first | {"replayed": True}
    assert server.count(name) == 203
    misuse = server.post(name, [1], key="once")
    assert (misuse.status_code, "Idempotency-Key" in misuse.text) == (422, True)


def test_simultaneous_retries_apply_once(server, other_server, name):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda s: s.write(name, [1, 2], key="k"), [server, other_server] * 8))
    assert server.count(name) == 2


def test_one_refusing_stream_leaves_the_others_applied(server, name):
    names = [f"{name}-{number}" for number in range(100)]
    server.write(names[42], [1], [START + 60])
    body = {"streams": names, "values": [2] * 100, "timestamps": [START] * 100}
    response = server.http.post("/v1/observations", json=body)
    reply = response.json()
    assert (response.status_code, reply["accepted"]) == (409, 99)
    [rejected] = reply["rejected"]
    assert (rejected["stream"], rejected["row"], "late" in rejected["reason"]) == (
        names[42],
        42,
        True,
    )
    assert server.count(names[99]) == 1


def test_interleaved_rows_reach_their_own_streams(server, name):
    values = [value for pair in zip(step(), step(sizes=(0, 0)), strict=True) for value in pair]
    body = {"streams": [f"{name}-a", f"{name}-b"] * 200, "values": values}
    reply = server.http.post("/v1/observations", json=body).json()
    assert [(c["stream"], c["index"]) for c in reply["changes"]] == [(f"{name}-a", 100)]


def test_concurrent_writers_in_two_processes_lose_nothing(server, other_server, name):
    def write(writer):
        for number in range(60):
            (server, other_server)[writer % 2].write(name, [writer * 1000 + number])

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(8)))
    rows = server.scores(name)
    for writer in range(8):
        assert [v % 1000 for v in rows["value"] if v // 1000 == writer] == list(range(60))
    np.testing.assert_array_equal(np.array(rows["score"], float), detect(rows["value"]).scores)


def test_a_large_write_is_not_starved_by_small_ones(server, other_server, name):
    with ThreadPoolExecutor(1) as pool:
        large = pool.submit(server.write, name, step(length=150_000), scores=False)
        small = 0
        while not large.done():
            small += other_server.write(name, [0.0])["accepted"]
    assert server.count(name) == large.result()["accepted"] + small


def test_csv_is_taken_as_a_body(server, name):
    body = "DATE,VALUE\r\n2024-01-02,.\r\n2024-01-03,1.5\r\n"
    path = f"/v1/streams/{name}/observations"
    server.http.post(path, content=body, headers={"Content-Type": "text/csv"}).raise_for_status()
    rows = server.scores(name)
    assert (rows["value"], rows["timestamp"][1]) == ([None, 1.5], "2024-01-03T00:00:00Z")
