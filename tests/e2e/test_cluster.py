import json

import pytest
import redis

from tests.e2e.cluster import Cluster
from tests.e2e.load import Load
from tests.servers import Server, step, wait_until
from tests.service.api.test_snapshots import outcome, restore, take
from tests.service.cli.test_detect import run

pytestmark = pytest.mark.e2e


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path) as running:
        yield running


def test_nothing_is_lost_while_slots_move_and_nodes_die(cluster):
    with (
        Server(redis_url=cluster.url) as one,
        Server(redis_url=cluster.url) as two,
        Load([one, two], streams_a_writer=10) as load,
    ):
        load.advance()
        assert all(node.dbsize() for node in cluster.nodes)
        for node in (0, 1, 2):
            assert cluster.move_slots_on(node) > 5
            load.advance()
        cluster.kill(0)
        cluster.start(0)
        load.advance()
        load.check()


def test_a_change_that_a_dead_writer_left_in_an_outbox_is_swept_to_the_feed_once(cluster):
    change = json.dumps({"stream": "left", "labels": {}, "alert": True})
    with (
        Server(redis_url=cluster.url) as server,
        redis.RedisCluster.from_url(cluster.url) as client,
    ):
        for count in (1, 2):
            client.xadd("switchpoint:{7}:outbox", {"change": change})
            wait_until(lambda: not client.xlen("switchpoint:{7}:outbox"))
            assert len(server.get("/v1/changes")["changes"]) == count


def test_the_embedded_store_moves_to_a_cluster_where_everything_works(cluster, tmp_path):
    with Server("--data-dir", tmp_path / "data") as old:
        for seed in range(100):
            old.write(f"s{seed}", step(seed)[:102])
        run("backup", tmp_path / "all.zip", "--data-dir", tmp_path / "data").check_returncode()
        run("restore", tmp_path / "all.zip", "--redis-url", cluster.url).check_returncode()
        old.write("s7", step(7)[102:])
        expected = outcome(old, "s7")[0]["score"]
    with Server(redis_url=cluster.url) as new:
        assert len(new.get("/v1/streams")["streams"]) == 100
        new.write("s7", step(7)[102:])
        assert outcome(new, "s7")[0]["score"] == expected
        assert restore(new, "s8", take(new, "s7"))["replaced"]
        new.http.patch("/v1/streams/s8", json={"lag": 3, "labels": {"a": "b"}}).raise_for_status()
        assert [s["name"] for s in new.get("/v1/streams", label="a=b")["streams"]] == ["s8"]
        new.http.delete("/v1/streams/s9").raise_for_status()
        assert "switchpoint_streams 99.0" in new.http.get("/metrics").text
        assert new.result(new.submit("changepoints", {"stream": "s7"}))["changes"][0]["x"] == 100
        assert new.http.get("/readyz").is_success
