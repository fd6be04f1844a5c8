"""`switchpoint watch`."""

import contextlib
import json as json_text
import time
from typing import Any
from urllib.parse import urlencode

from service.cli import terminal
from service.cli.flags import NO_SERVICE, Remote
from service.text import printable


def watch(
    *,
    stream: list[str] | None = None,
    label: list[str] | None = None,
    alerts: bool = False,
    after: str | None = None,
    json: bool = False,
    where: Remote = NO_SERVICE,
) -> None:
    """Print changes as they are found. After a break it goes on, with none missed or repeated.

    Parameters
    ----------
    stream
        Only this stream's. It may be repeated.
    label
        Only those of streams with this label, as name=value. It may be repeated.
    alerts
        Only changes that passed their alert rule.
    after
        Go on from this cursor, which the last run printed. Left out, start from now.
    json
        Print each change as a line of JSON.
    """
    from websockets.exceptions import WebSocketException
    from websockets.sync.client import connect

    client = where.client(patience=float("inf"))
    wanted: dict[str, Any] = {"stream": stream or [], "label": label or [], "alerts": alerts}
    cursor = after or client.call("GET", "/v1/changes", recent=0)["cursor"]
    terminal.say(f"watching {client.shown} for changes")
    try:
        while True:
            # This waits out a break, and says what is wrong if the key or the cursor is refused.
            client.call("GET", "/v1/changes", after=cursor, limit=1, **wanted)
            url = f"ws{client.url[4:]}/v1/ws/changes?{urlencode(wanted | {'after': cursor}, True)}"
            with (
                contextlib.suppress(
                    WebSocketException, ConnectionRefusedError, ConnectionResetError, TimeoutError
                ),
                connect(url, additional_headers=client.headers) as socket,
            ):
                for message in socket:
                    change = json_text.loads(message)
                    print(message if json else _line(change), flush=True)
                    cursor = change["cursor"]
            time.sleep(0.5)
    except KeyboardInterrupt:
        terminal.say(f"to go on from here, add --after {cursor}")


def _line(change: dict[str, Any]) -> str:
    mark = "alert" if change["alert"] else "quiet"
    return f"{change['detected_timestamp'][:19]}Z  {mark}  {printable(change['summary'])}"
