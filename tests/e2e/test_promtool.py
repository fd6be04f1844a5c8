import subprocess

import pytest

from tests.servers import Server, step

pytestmark = pytest.mark.e2e


@pytest.mark.parametrize("workers", [1, 2])
def test_promtool_accepts_the_metrics(own_redis, workers):
    with Server("--workers", workers, redis_url=own_redis) as server:
        server.http.post("/v1/observations", json={"streams": ['a"\\{é}'] * 200, "values": step()})
        text = server.http.get("/metrics").text
    assert "switchpoint_stream_last_change_timestamp_seconds{" in text
    checked = subprocess.run(
        ["promtool", "check", "metrics"], input=text, capture_output=True, text=True
    )
    assert (checked.returncode, checked.stderr) == (0, "")
