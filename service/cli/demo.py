"""`switchpoint demo`."""

import contextlib
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING

from service.cli.flags import NO_SERVICE, Remote
from service.errors import ServiceError

if TYPE_CHECKING:
    from service.cli.client import Client

_HISTORY = 3000  # seconds


def demo(*, port: int = 8000, where: Remote = NO_SERVICE) -> None:
    """Start a service with lively made-up streams, which leaves nothing behind.

    With --url, feed those streams to a service that is running instead.

    Parameters
    ----------
    port
        Port to listen on.
    """
    if where.url:
        with contextlib.suppress(KeyboardInterrupt):
            _feed(where.client(patience=float("inf")))
        return
    from service import server
    from service.cli.client import Client
    from service.config import Config

    def start_feeding(address: str) -> None:
        def feed() -> None:
            with contextlib.suppress(ServiceError):  # the service is stopping
                _feed(Client(address, None, patience=0))

        threading.Thread(target=feed, daemon=True).start()

    with tempfile.TemporaryDirectory(prefix="switchpoint-") as folder:
        server.forget_settings()  # or the demo could write to a real store, and page someone
        server.run(Config(port=port, data_dir=Path(folder)), start_feeding)


def _feed(client: "Client") -> None:
    import numpy as np

    from service.cli.demo_data import METRICS

    done = int(time.time()) - _HISTORY
    for metric in METRICS:
        labels = metric.labels | {"demo": "yes"}
        client.call("PUT", f"/v1/streams/{metric.name}", {"labels": labels})
    for stream in client.call("GET", "/v1/streams", label="demo=yes")["streams"]:
        if stream["last_timestamp"]:
            done = max(done, int(np.datetime64(stream["last_timestamp"][:19]).astype(int)))
    live = False
    while True:
        seconds = np.arange(done + 1, min(done + 60, int(time.time())) + 1)
        if len(seconds):  # a minute at a time, so that the feed has the history in order
            body = {
                "streams": [metric.name for metric in METRICS for _ in seconds],
                "values": np.concatenate([metric.values(seconds) for metric in METRICS]),
                "timestamps": np.tile(seconds, len(METRICS)),
            }
            client.call("POST", "/v1/observations", body, backfill=not live)
            done = int(seconds[-1])
            continue
        if not live:
            live, count = True, len(METRICS)
            print(f"Open {client.shown}/ to watch {count} streams. Ctrl-C stops.", file=sys.stderr)
        time.sleep(1 - time.time() % 1)
