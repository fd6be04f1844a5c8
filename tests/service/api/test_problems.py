import pytest

from tests.servers import Server


def assert_problem(response, status, cause):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    assert cause in response.json()["detail"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('{"values": [1, "2"]}', 'row 1: value "2" is not a number'),
        ('{"values": [1, true]}', "row 1: value true"),
        ('{"values": [1, [2]]}', "row 1"),
        ('{"values": [1, Infinity]}', "row 1: value inf is not a finite"),
        ('{"values": [1, 1e999]}', "row 1"),
        ('{"values": [1, 1' + "0" * 400 + "]}", "row 1"),
        ('{"values": [1, 2], "timestamps": [1]}', "`timestamps` has 1"),
        ('{"values": [1, 2], "timestamps": [1, "soon"]}', "row 1: timestamp 'soon'"),
        ('{"values": [1, 2], "timestamps": [1, null]}', "row 1: timestamp None"),
        ('{"values": [1, 2], "timestamps": [1, NaN]}', "row 1: timestamp nan"),
        ('{"values": [1, 2], "timestamps": [1, 1700000000000]}', "milliseconds"),
        ('{"values": [1, 2], "colour": 1}', "colour: unknown field"),
        ('{"values": 1}', "values"),
        ('{"values": [1, 2]', "Invalid JSON"),
        ('{"values": [1, "\\ud800"]}', "Invalid JSON"),
    ],
)
@pytest.mark.parametrize("many", [False, True])
def test_a_malformed_write_names_its_cause_and_applies_nothing(server, name, body, cause, many):
    path = f"/v1/streams/{name}/observations"
    if many:
        path, body = "/v1/observations", f'{{"streams": ["{name}", "{name}b"], {body[1:]}'
    assert_problem(server.http.post(path, content=body), 422, cause)
    assert server.get("/v1/streams", prefix=name)["streams"] == []


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"lagg": 1}, "lagg: unknown field"),
        ({"lag": "7"}, "lag"),
        ({"lag": 101}, "lag"),
        ({"alert": {"direction": "sideways"}}, "alert.direction"),
        ({"model": "gaussian", "prior": {"mu": 0}}, "kappa"),
        ({"timezone": "../etc"}, "timezone"),
        ({"labels": {"a=b": "c"}}, "labels"),
    ],
)
def test_bad_settings_are_named_and_create_nothing(server, name, config, cause):
    assert_problem(server.http.put(f"/v1/streams/{name}", json=config), 422, cause)
    assert_problem(server.http.get(f"/v1/streams/{name}"), 404, name)


@pytest.mark.parametrize(
    ("method", "path", "status", "cause"),
    [
        ("POST", "/v1/observations?backfil=true", 422, "backfil"),
        ("GET", "/v1/changes?limit=0", 422, "limit"),
        ("GET", "/v1/changes?after=x", 422, "after"),
        ("GET", "/v1/changes?after=999999999", 410, "cursor"),
        ("GET", "/v1/streams?label=x", 422, "name=value"),
        ("GET", "/v1/streams?colour=x", 422, "colour: unknown parameter"),
        ("GET", "/v1/streams/a%0Ab", 422, "printable"),
        ("GET", "/v1/streams/" + "x" * 1025, 422, "1024"),
        ("GET", "/nowhere", 404, "/nowhere"),
        ("PUT", "/v1/changes", 405, "PUT"),
    ],
)
def test_a_bad_path_or_query_is_a_problem(server, method, path, status, cause):
    assert_problem(server.http.request(method, path), status, cause)


def test_requests_past_a_limit_are_refused(redis_url, name):
    limits = {"max_body_bytes": 2000, "max_request_points": 50, "max_request_streams": 3}
    with Server(redis_url=redis_url, **limits) as server:
        post, path = server.http.post, f"/v1/streams/{name}/observations"
        assert_problem(post(path, content=" " * 2001), 413, "2,000 bytes")
        assert_problem(post(path, content=iter([b" " * 1500] * 2)), 413, "2,000 bytes")
        assert_problem(server.post(name, [1] * 51), 413, "50 points")
        csv = {"content": "v\n" + "1\n" * 51, "headers": {"Content-Type": "text/csv"}}
        assert_problem(post(path, **csv), 413, "50 rows")
        many = {"streams": [f"{name}{n}" for n in range(4)], "values": [1] * 4}
        assert_problem(post("/v1/observations", json=many), 413, "3 streams")
        assert server.get("/v1/streams", prefix=name)["streams"] == []
