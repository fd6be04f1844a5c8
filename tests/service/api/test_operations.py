import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.servers import START, Server, minutes, step


def samples(server):
    families = text_string_to_metric_families(server.http.get("/metrics").text)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def test_metrics_add_up_over_workers_and_streams_are_capped(own_redis):
    with Server("--workers", 2, redis_url=own_redis, metrics_streams=2) as server:
        server.write("a", step(), minutes(200))
        for number in range(60):  # a new connection each time, for either worker to take
            url = f"{server.url}/v1/streams/{'bc'[number % 2]}/observations"
            httpx.post(url, json={"values": [7]}, trust_env=False, timeout=60)
        server.post("a", ["x"])
        found = samples(server)
    route = ("POST", "/v1/streams/{name}/observations")
    assert found["switchpoint_requests_total", *route, "200"] == 61
    assert found["switchpoint_requests_total", *route, "422"] == 1
    assert found["switchpoint_request_duration_seconds_count", *route] == 62
    assert found["switchpoint_observations_total", "accepted"] == 260
    assert found["switchpoint_alerts_total",] == 1
    assert (found["switchpoint_streams",], found["switchpoint_streams_over_cap",]) == (3, 1)
    assert found["switchpoint_stream_value", "b"] == 7
    assert ("switchpoint_stream_value", "c") not in found
    assert found["switchpoint_stream_changes_total", "a"] == 1
    assert found["switchpoint_stream_last_change_timestamp_seconds", "a"] == START + 6000
    assert found["switchpoint_stream_expected_run_length", "a"] == pytest.approx(99, abs=10)
    assert 0 <= found["switchpoint_stream_score", "a"] < 0.1


@pytest.mark.parametrize("path", ["/healthz", "/readyz"])
def test_probes_pass(server, path):
    assert server.http.get(path).status_code == 200
