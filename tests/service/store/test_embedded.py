import subprocess

import pytest
import redis

from service.store.embedded import bundled_server
from tests.servers import COMMAND, Server, step, wait_until


def refusal(*flags):
    done = subprocess.run(
        [COMMAND, "serve", "--port", "0", *map(str, flags)],
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    return done.stderr


def answers(socket):
    try:
        with redis.Redis.from_url(f"unix://{socket}") as client:
            return client.ping()
    except redis.ConnectionError:
        return False


def test_acknowledged_points_survive_a_kill_and_the_store_does_not_outlive_it(tmp_path):
    values = step()
    with Server("--data-dir", tmp_path) as server:
        server.write("a", values[:102])
        assert answers(tmp_path / "redis/redis.sock")
        server.kill()
    wait_until(lambda: not answers(tmp_path / "redis/redis.sock"))
    with Server("--data-dir", tmp_path, redis_server=bundled_server()) as server:
        assert [change["index"] for change in server.write("a", values[102:])["changes"]] == [100]
    assert server.process.returncode == 0
    with Server("--data-dir", tmp_path) as server:
        assert server.scores("a")["value"] == values


def test_a_deep_data_folder_with_odd_characters_works_and_is_locked(tmp_path):
    folder = tmp_path / ("a b?#%20" * 20)
    with Server("--data-dir", folder) as server:
        assert "another Switchpoint" in refusal("--data-dir", folder)
        assert server.write("a", [1])["accepted"] == 1


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (("SET", "switchpoint:layout", 2), "layout 2"),
        (("CONFIG", "SET", "maxmemory-policy", "allkeys-lru"), "noeviction"),
    ],
)
def test_a_redis_that_could_lose_or_misread_data_is_refused(own_redis, command, cause):
    with redis.Redis.from_url(own_redis) as client:
        client.execute_command(*command)
    assert cause in refusal("--redis-url", own_redis)


def test_other_reasons_not_to_start_get_one_line(tmp_path, server):
    assert "cannot use Redis" in refusal("--redis-url", f"unix://{tmp_path}/none.sock")
    assert "SWITCHPOINT_API_KEY" in refusal("--host", "0.0.0.0")
    assert "workers" in refusal("--workers", 0)
    (tmp_path / "bad.toml").write_text("prot = 1")
    assert "prot: unknown field" in refusal("--config", tmp_path / "bad.toml")


def test_scripts_are_loaded_again_when_redis_forgets_them(server, redis_url, name):
    server.write(name, [1])
    with redis.Redis.from_url(redis_url) as client:
        client.script_flush()
    server.write(name, [2])
    assert server.scores(name)["value"] == [1, 2]
