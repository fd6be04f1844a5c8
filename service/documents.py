"""JSON documents, and those of changes and regimes."""

from typing import Any

import orjson

from detector import Change, Regime
from service.summaries import what_changed, when
from service.times import rfc3339

Document = dict[str, Any]


def to_json(document: Any) -> bytes:
    """JSON in which NaN is null, arrays are lists and datetime64 is RFC 3339."""
    options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NAIVE_UTC | orjson.OPT_UTC_Z
    return orjson.dumps(document, option=options)


def regime_document(regime: Regime) -> Document:
    """A regime's level and spread, and whatever else its model knows."""
    extras = {"slope": regime.slope, "slope_unit": regime.slope_unit, "shares": regime.shares}
    known = {name: value for name, value in extras.items() if value is not None}
    return {"level": regime.level, "spread": regime.spread, **known}


def change_document(change: Change, stream: str, timezone: str, of_rate: bool = False) -> Document:
    """The fields of a change that do not depend on where it is stored."""
    subject = f"{stream}, as a rate a second," if of_rate else stream
    return {
        "stream": stream,
        "index": change.index,
        "timestamp": rfc3339(change.timestamp),
        "interval": change.interval,
        "detected_index": change.detected_index,
        "detected_timestamp": rfc3339(change.detected_timestamp),
        "probability": change.probability,
        "kind": change.kind,
        "direction": change.direction,
        "size": change.size,
        "relative_change": change.relative_change,
        "before": regime_document(change.before),
        "after": regime_document(change.after),
        "summary": f"{subject} {what_changed(change)}, {when(change, timezone)}",
    }
