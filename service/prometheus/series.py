"""A Prometheus series as a stream: its name, and the settings that it starts with."""

import hashlib
import re
from functools import lru_cache
from typing import Any

import orjson

from service.stream_config import MAX_NAME_LENGTH

METRIC = "__name__"
OWN_PREFIXES = ("switchpoint_", "switchpoint:")  # a Prometheus that scrapes us would feed them back

_PLAIN = re.compile(r"[a-zA-Z_:][a-zA-Z0-9_:]*")


# Nobody chose these series one by one, so only a plain move to somewhere new is an alert.
_RULE: dict[str, Any] = {
    "min_relative_change": 0.15,
    "repeats": False,
    "kinds": ["level", "trend", "mix"],
}
_NEVER_NEWS = re.compile(
    r""".*_bucket  # a histogram's _count and _sum tell of the same change, once
    | .*_(created|timestamp|timestamp_seconds|(start|boot|last_\w+)_time_seconds)  # clock readings
    | go_(memstats|gc|memory_classes)_.*  # the workings of a garbage collector""",
    re.VERBOSE,
)


@lru_cache(maxsize=4096)
def alert_rule(metric: str, counts: bool) -> dict[str, Any]:
    """The defaults for the stream of a series that remote write brings."""
    made = counts and metric.endswith("_created")  # a count of things, and not a time
    return _RULE | {"muted": True} if _NEVER_NEWS.fullmatch(metric) and not made else _RULE


def stream_name(metric: str, labels: dict[str, str]) -> str:
    """As PromQL writes the series. One that is too long or not printable ends in its hash."""

    def quoted(text: str, plain_will_do: bool) -> str:
        return text if plain_will_do and _PLAIN.fullmatch(text) else orjson.dumps(text).decode()

    pairs = [f"{quoted(k, True)}={quoted(labels[k], False)}" for k in sorted(labels) if k != METRIC]
    name = quoted(metric, True) + ("{" + ",".join(pairs) + "}" if pairs else "")
    if len(name) <= MAX_NAME_LENGTH and name.isprintable():
        return name
    shown = "".join(filter(str.isprintable, name[: MAX_NAME_LENGTH - 40]))
    return f"{shown}#{hashlib.sha256(name.encode()).hexdigest()[:32]}"
