import json

import msgpack
import pytest
import redis

from detector import Detector, state
from detector.models import MODELS
from service import snapshot_file
from service.store import keys
from tests.detector.fits.shop import sales
from tests.formats import SAMPLES
from tests.servers import Server, minutes
from tests.service.cli.test_detect import run

SERIES = json.loads((SAMPLES / "series.json").read_text())


def samples(kind):
    return pytest.mark.parametrize("path", sorted(SAMPLES.glob(f"{kind}-*")), ids=lambda p: p.name)


def assert_goes_on(server, name, values):
    assert server.scores(name)["value"] == values[:302]
    server.write(name, values[302:], minutes(148, 302))
    assert [change["index"] for change in server.changes(name)] == pytest.approx([150, 300], abs=5)
    assert None not in server.scores(name)["score"][:-7]


def test_the_current_versions_have_samples():
    versions = {"state": state.VERSION, "snapshot": snapshot_file.VERSION}
    wanted = {f"{kind}-{v}-{model}" for kind, v in versions.items() for model in MODELS}
    assert wanted | {f"redis-{keys.LAYOUT_VERSION}"} <= {path.name for path in SAMPLES.iterdir()}


@samples("state")
def test_saved_state_goes_on(path):
    detector = Detector.from_bytes(path.read_bytes())
    [change] = detector.update(SERIES[detector.settings.model][302:], minutes(148, 302)).changes
    assert (change.index, change.direction) == (pytest.approx(300, abs=5), "down")


@samples("snapshot")
def test_a_snapshot_goes_on(server, name, path):
    uploaded = server.http.post("/v1/snapshots", content=path.read_bytes()).json()
    server.http.post(f"/v1/streams/{name}/restore", json={"snapshot": uploaded["id"]})
    assert_goes_on(server, name, SERIES[uploaded["stream"]])


def load(url, path):
    with redis.Redis.from_url(url) as client:
        for command in msgpack.unpackb(path.read_bytes()):
            client.execute_command(*command)


@samples("backup")
def test_a_backup_goes_on(own_redis, path):
    run("restore", path, "--redis-url", own_redis).check_returncode()
    with Server(redis_url=own_redis) as server:
        assert len(server.get("/v1/snapshots")["snapshots"]) == len(SERIES)
        for name, values in SERIES.items():
            assert_goes_on(server, name, values)


@samples("jobs")
def test_stored_jobs_and_a_baseline_go_on(own_redis, path):
    load(own_redis, path)
    with Server(redis_url=own_redis) as server:
        queued, done = (job["id"] for job in server.get("/v1/jobs")["jobs"])
        assert server.result(queued)["rows_used"] == server.result(done)["rows_used"] == 60
        assert "The parts of y" in server.http.get(f"/v1/jobs/{done}/report").text
        dates, values = (column[60:90] for column in sales(1))
        assert server.write("sales", values.tolist(), dates.astype(str).tolist())["changes"] == []
        assert server.get("/v1/streams/sales")["regime"]["spread"] < 0.03 * values.mean()


@samples("redis")
def test_a_store_goes_on(own_redis, path):
    load(own_redis, path)
    with Server(redis_url=own_redis) as server:
        names = [
            stream["name"] for stream in server.get("/v1/streams", label="sample=yes")["streams"]
        ]
        stored = (server.get("/v1/changes")["changes"], server.get("/v1/snapshots")["snapshots"])
        assert len(names) == len(stored[0]) == len(stored[1]) >= 6
        for name in names:
            assert server.write(name, SERIES[name][290:302], minutes(12, 290), key="last")[
                "replayed"
            ]
            assert_goes_on(server, name, SERIES[name])
