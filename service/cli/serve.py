"""`switchpoint serve`."""

import os

from service.cli.flags import DEFAULT, Installation


def serve(
    *,
    host: str | None = None,
    port: int | None = None,
    workers: int | None = None,
    where: Installation = DEFAULT,
) -> None:
    """Run the service, with its own durable Redis unless it is given one.

    Parameters
    ----------
    host
        Address to listen on: 127.0.0.1 by default. Any other needs SWITCHPOINT_API_KEY.
    port
        Port to listen on: 8000 by default.
    workers
        Processes that answer requests: 1 by default.
    """
    from service import server
    from service.config import FILE_VARIABLE

    if where.config:
        os.environ[FILE_VARIABLE] = str(where.config)  # for the workers
    server.run(where.settings(host=host, port=port, workers=workers))
