from tests.servers import Server, step
from tests.service.api.test_snapshots import outcome, take
from tests.service.cli.test_detect import run


def test_a_backup_moves_everything_and_overwrites_only_on_request(tmp_path, own_redis, monkeypatch):
    file, source = tmp_path / "all.zip", tmp_path / "source"
    with Server("--data-dir", source) as old:
        for seed in range(40):
            old.write(f"s{seed}", step(seed))
        snapshot, expected = take(old, "s1"), outcome(old, "s39")
        assert "40 streams and 1 snapshots" in run("backup", file, "--data-dir", source).stdout
    assert "40 streams" in run("backup", file, "--data-dir", source).stdout

    with Server(redis_url=own_redis) as new:
        new.write("s0", [1])
        assert "Skipped 1 " in run("restore", file, "--redis-url", own_redis).stdout
        assert (new.count("s0"), outcome(new, "s39")) == (1, expected)
        assert new.get(f"/v1/snapshots/{snapshot}")["stream"] == "s1"
        with monkeypatch.context() as limited:
            limited.setenv("SWITCHPOINT_MAX_SNAPSHOTS", "20")
            refused = run("restore", file, "--redis-url", own_redis, "--replace")
        assert ("room for 40 more" in refused.stderr, new.count("s0")) == (True, 1)
        run("restore", file, "--redis-url", own_redis, "--replace").check_returncode()
        assert new.count("s0") == 200
        assert [s["count"] for s in new.get("/v1/snapshots", stream="s0")["snapshots"]] == [1]

    data = bytearray(file.read_bytes())
    data[len(data) // 2] ^= 1
    file.write_bytes(data)
    refused = run("restore", file, "--data-dir", tmp_path / "untouched")
    assert (refused.returncode, "damaged" in refused.stderr) == (2, True)
    assert not (tmp_path / "untouched").exists()
    assert "nothing to back up" in run("backup", file, "--data-dir", tmp_path / "typo").stderr
