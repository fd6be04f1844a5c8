import pytest

from tests.servers import START, minutes

RATINGS = {"model": "categorical", "levels": ["bad", "fair", "good"], "ordered": True}


def test_categories_are_taken_as_json_or_csv_and_read_back(server, other_server, name):
    server.create(name, **RATINGS)
    server.write(name, ["good"] * 59 + [None])
    path, csv = f"/v1/streams/{name}/observations", {"Content-Type": "text/csv"}
    reply = other_server.http.post(path, content="rating\n" + "bad\n" * 20, headers=csv).json()
    [change] = reply["changes"]
    assert (change["kind"], change["direction"], change["before"]["shares"]["good"]) == (
        "mix",
        "down",
        1,
    )
    assert "shifted downward, with 'bad' going from 0% to 100%" in change["summary"]
    assert server.scores(name)["value"][58:61] == ["good", None, "bad"]
    assert server.get(f"/v1/streams/{name}")["forecast"]["shares"]["bad"] > 0.8


@pytest.mark.parametrize(
    ("config", "good", "bad", "cause"),
    [
        (RATINGS, "good", "great", "'great' is not one of the levels"),
        ({"model": "poisson"}, 3, -1, "-1 is not a count"),
        ({"model": "bernoulli"}, True, 2, "2 is not 0 or 1"),
    ],
)
def test_a_value_outside_the_support_is_refused_by_name(server, name, config, good, bad, cause):
    server.create(name, **config)
    refused = server.post(name, [good, bad])
    assert (refused.status_code, f"row 1: {cause}" in refused.json()["detail"]) == (422, True)
    body = {"streams": [f"{name}-other", name], "values": [1, bad]}
    reply = server.http.post("/v1/observations", json=body).json()
    assert (reply["accepted"], reply["rejected"][0]["row"], server.count(name)) == (1, 1, 0)


def test_equal_outcomes_at_one_time_are_ordinary_but_a_resent_batch_is_not(server, name):
    server.create(name, model="bernoulli")
    assert [server.write(name, [1], [START])["accepted"] for _ in range(2)] == [1, 1]
    assert [server.write(name, [0, 1], minutes(2, 1))["accepted"] for _ in range(2)] == [2, 0]


def test_a_trend_is_summarised_in_units_of_time(server, name):
    [change] = server.write(name, [5] * 50 + list(range(5, 25)), minutes(70))["changes"]
    assert "turned upward, its slope going from 0 to 1 a minute" in change["summary"]


def test_the_moving_zscore_is_a_column_on_request(server, name):
    server.write(name, [12.2, 11.7, 12.5, 21.4, 10.8, 11.2])
    expected = [None] * 3 + [pytest.approx(z, rel=1e-5) for z in (28.0822, 1.00086, 0.79599)]
    assert server.scores(name, zscore_window=3)["zscore"] == expected
    assert server.scores(name, zscore_window=3, from_index=4, limit=1)["zscore"] == expected[4:5]
    assert "zscore" not in server.scores(name)
