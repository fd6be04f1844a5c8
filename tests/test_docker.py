import json
import runpy
from pathlib import Path

import httpx
import yaml
from grafana_foundation_sdk.cog.plugins import register_default_plugins
from grafana_foundation_sdk.models.dashboard import Dashboard

from service.config import load_config
from tests.servers import Server

ROOT = Path(__file__).parents[1]


def test_the_dashboards_are_current_and_grafanas_sdk_reads_them():
    register_default_plugins()
    for name, document in runpy.run_path(ROOT / "docker/grafana/build.py")["documents"]().items():
        committed = json.loads((ROOT / "docker/grafana/dashboards" / name).read_text())
        assert committed == document, "run `make dashboards`"
        assert len(Dashboard.from_json(committed).panels) >= 4


def test_compose_publishes_on_loopback_alone_and_mounts_what_exists():
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"].values()
    assert all(port.startswith("127.0.0.1:") for own in services for port in own.get("ports", []))
    mounts = [mount.partition(":")[0] for own in services for mount in own.get("volumes", [])]
    assert all((ROOT / mount).exists() for mount in mounts if mount.startswith("."))


def test_the_examples_in_the_settings_file_load(tmp_path):
    text = (ROOT / "docker/switchpoint.toml").read_text().partition("\n")[2]
    (tmp_path / "a.toml").write_text(text.replace("\n# ", "\n"))
    config = load_config(tmp_path / "a.toml")
    assert len(config.queries) == len(config.routes) == 1


def test_the_first_start_makes_a_key_that_later_ones_keep(redis_url, tmp_path):
    file, keys = tmp_path / "api-key", []
    for _ in range(2):
        with Server(redis_url=redis_url, api_key_file=file) as server:
            keys.append(file.read_text())
            assert server.http.get("/metrics").status_code == httpx.codes.UNAUTHORIZED
            assert server.http.get("/metrics", headers={"X-API-Key": keys[0]}).is_success
    assert keys[0] == keys[1]
    assert not file.stat().st_mode & 0o007
