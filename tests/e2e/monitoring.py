"""A real Prometheus and Alertmanager on loopback, and a target for them to scrape."""

import contextlib
import json
import subprocess
import time

import httpx
import numpy as np

from tests.servers import free_port, wait_until


@contextlib.contextmanager
def _program(folder, name, config, *flags):
    address = f"127.0.0.1:{free_port()}"
    (file := folder / f"{name}.yml").write_text(json.dumps(config))
    command = [name, f"--config.file={file}", f"--web.listen-address={address}", *flags]
    with (
        (folder / f"{name}.log").open("w") as log,
        subprocess.Popen(command, stderr=log) as process,
        httpx.Client(base_url=f"http://{address}", trust_env=False) as http,
    ):

        def ready():
            with contextlib.suppress(httpx.TransportError):
                return http.get("/-/ready").is_success

        try:
            wait_until(ready)
            yield http
        finally:
            process.kill()


def prometheus(folder, targets, write_to):
    """It scrapes each job's target five times a second."""
    jobs = [{"job_name": job, "static_configs": [{"targets": [at]}]} for job, at in targets.items()]
    queue = {"batch_send_deadline": "200ms", "max_backoff": "500ms"}
    config = {
        "global": {"scrape_interval": "200ms"},
        "scrape_configs": jobs,
        "remote_write": [{"url": f"{write_to}/api/v1/write", "queue_config": queue}],
    }
    return _program(folder, "prometheus", config, f"--storage.tsdb.path={folder}/tsdb")


def alertmanager(folder, webhook):
    config = {
        "route": {"receiver": "r", "group_by": ["..."], "group_wait": "2s", "group_interval": "2s"},
        "receivers": [{"name": "r", "webhook_configs": [{"url": webhook, "send_resolved": False}]}],
    }
    flags = (f"--storage.path={folder}/alerts", "--cluster.listen-address=")
    return _program(folder, "prometheus-alertmanager", config, *flags)


class Target:
    """Two gauges and two counters, whose levels and totals a test sets."""

    def __init__(self):
        self.levels = dict.fromkeys(("temperature", "pressure", "jobs_total", "logins_total"), 100)
        self.totals = {"jobs_total": 0.0, "logins_total": 0.0}
        self.scrapes, self._rng, self._last = 0, np.random.default_rng(0), time.time()

    def __call__(self, path, body):
        elapsed, self._last = time.time() - self._last, time.time()
        self.scrapes += 1
        values = {name: self._rng.normal(level, 2) for name, level in self.levels.items()}
        for name in self.totals:
            values[name] = self.totals[name] = self.totals[name] + values[name] * elapsed
        return 200, "".join(f"{name} {value}\n" for name, value in values.items())

    def let_pass(self, scrapes):
        until = self.scrapes + scrapes
        wait_until(lambda: self.scrapes >= until, 60)
