"""`switchpoint serve`."""

import os
from pathlib import Path


def serve(
    *,
    host: str | None = None,
    port: int | None = None,
    data_dir: Path | None = None,
    redis_url: str | None = None,
    workers: int | None = None,
    config: Path | None = None,
) -> None:
    """Run the service, with its own durable Redis unless it is given one.

    Parameters
    ----------
    host
        Address to listen on: 127.0.0.1 by default. Any other needs SWITCHPOINT_API_KEY.
    port
        Port to listen on: 8000 by default.
    data_dir
        Where the embedded Redis keeps its data.
    redis_url
        A Redis or Redis Cluster to use instead of the embedded one.
    workers
        Processes that answer requests: 1 by default.
    config
        A TOML file of settings.
    """
    from service import server
    from service.config import FILE_VARIABLE, load_config

    if config:
        os.environ[FILE_VARIABLE] = str(config)
    flags = {"host": host, "port": port, "data_dir": data_dir, "workers": workers}
    server.run(load_config(redis_url=redis_url, **flags))
