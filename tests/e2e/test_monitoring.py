import json
import re
import subprocess
import time
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pytest

from tests.e2e.monitoring import Target, alertmanager, prometheus
from tests.receiver import Receiver
from tests.servers import Server, free_port, wait_until

pytestmark = pytest.mark.e2e

DOCKER = Path(__file__).parents[2] / "docker"


def dashboard_queries():
    for file in sorted(DOCKER.glob("grafana/dashboards/*.json")):
        document = json.loads(file.read_text())
        targets = [target for panel in document["panels"] for target in panel["targets"]]
        for each in targets + document["annotations"].get("list", []):
            yield each["expr"].replace("$__rate_interval", "1m").replace("$stream", ".+")


def test_the_whole_stack(own_redis, tmp_path):
    port, target = free_port(), Target()
    with (
        Receiver(target) as scraped,
        Receiver() as pager,
        alertmanager(tmp_path, pager.url) as alerts,
        prometheus(
            tmp_path, {"app": scraped.host, "us": f"127.0.0.1:{port}"}, f"http://127.0.0.1:{port}"
        ) as source,
    ):
        route = {"name": "on-call", "alertmanager": str(alerts.base_url), "labels": {"job": "app"}}
        query = {"name": "heat", "url": str(source.base_url), "query": "max(temperature)"}
        query |= {"step": 1, "delay": 1}

        def serve(**more):
            return Server("--port", port, redis_url=own_redis, routes=json.dumps([route]), **more)

        def paged():
            metrics = (
                alert["labels"]["metric"] for r in pager.taken() for alert in r.json["alerts"]
            )
            return sorted(metric for metric in metrics if not metric.startswith("scrape_"))

        with serve():
            target.let_pass(60)
            target.totals["logins_total"] = 0.0
            target.let_pass(20)
            target.levels |= {"temperature": 200, "jobs_total": 300}
            wait_until(lambda: len(paged()) == 2)

        target.levels["pressure"] = 30
        target.let_pass(40)

        with serve(queries=json.dumps([query])) as server:
            wait_until(lambda: len(paged()) == 3)
            name = quote(f'pressure{{instance="{scraped.host}",job="app"}}')
            kept = source.get("/api/v1/query", params={"query": "pressure[1h]"}).json()
            expected = [float(value) for _, value in kept["data"]["result"][0]["values"]]
            wait_until(lambda: server.count(name) >= len(expected))
            assert server.scores(name)["value"][: len(expected)] == expected
            assert server.get("/v1/streams", prefix="switchpoint_")["streams"] == []

            wait_until(lambda: server.get("/v1/streams", label="query=heat")["streams"])
            history = server.scores("heat")["value"]
            assert np.median(history[:10]) == pytest.approx(100, abs=5)
            wait_until(lambda: server.count("heat") >= len(history) + 3)

            def answers(expression):
                return source.get("/api/v1/query", params={"query": expression}).json()["data"][
                    "result"
                ]

            for expression in dashboard_queries():
                wait_until(lambda own=expression: answers(own))
            rules = (DOCKER / "prometheus/rules.yml").read_text()
            assert all(answers(metric) for metric in re.findall(r"switchpoint_\w+", rules))
            [onset] = answers('switchpoint_stream_last_change_timestamp_seconds{stream=~"pres.*"}')
            assert 5 < time.time() - float(onset["value"][1]) < 120
        assert paged() == ["jobs_total", "pressure", "temperature"]
        assert "chart" in pager.taken()[0].json["alerts"][0]["annotations"]


def test_promtool_passes_the_rules_and_the_settings():
    for words in (
        ["test", "rules", "rules_test.yml"],
        ["check", "config", "--syntax-only", "prometheus.yml"],
    ):
        done = subprocess.run(["promtool", *words], cwd=DOCKER / "prometheus", capture_output=True)
        assert done.returncode == 0, done.stdout + done.stderr
