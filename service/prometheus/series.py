"""A Prometheus series as a stream: its name, and the settings that it starts with."""

import hashlib
import re

import orjson

from service.stream_config import MAX_NAME_LENGTH

METRIC = "__name__"
OWN_PREFIXES = ("switchpoint_", "switchpoint:")  # a Prometheus that scrapes us would feed them back

_PLAIN = re.compile(r"[a-zA-Z_:][a-zA-Z0-9_:]*")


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
