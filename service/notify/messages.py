"""A change as each kind of destination takes it."""

import re
from datetime import UTC, datetime
from html import escape
from urllib.parse import quote

from standardwebhooks import Webhook

from service.documents import Document, to_json
from service.integrations import Route
from service.summaries import figure
from service.times import rfc3339


def link(public_url: str, change: Document) -> str:
    """The address of the change on its stream's chart."""
    stream = quote(change["stream"], safe="")
    return f"{public_url.rstrip('/')}/#/streams/{stream}?change={change['id']}"


def alert(change: Document, url: str, starts: float, ends: float) -> bytes:
    """For Alertmanager. It starts when it is sent, since an older start would skip `group_wait`."""
    labels = {
        "alertname": "SwitchpointChange",
        "stream": change["stream"],
        "kind": change["kind"],
        "direction": change["direction"] or "none",
        "change_id": change["id"],  # or a stream's next change would pass for this one
    }
    for name, value in sorted(change["labels"].items()):
        name = "metric" if name == "__name__" else re.sub(r"^(?=\d)|\W", "_", name, flags=re.ASCII)
        while name in labels:
            name = f"exported_{name}"
        labels[name] = value
    numbers = {
        "before": change["before"]["level"],
        "after": change["after"]["level"],
        **{name: change[name] for name in ("size", "relative_change", "probability")},
    }
    annotations = {
        name: figure(n, 6).replace(",", "") for name, n in numbers.items() if n is not None
    }
    return to_json(
        {
            "labels": {name: value for name, value in labels.items() if value},
            "annotations": {
                "summary": change["summary"],
                "onset": change["timestamp"],
                "chart": url,
            }
            | annotations,
            "startsAt": rfc3339(round(starts, 3)),
            "endsAt": rfc3339(round(ends, 3)),
            "generatorURL": url,
        }
    )


def webhook_body(route: Route, change: Document, url: str) -> bytes:
    """An event, or else a Slack message in which a stream's name cannot mention or link."""
    if route.format == "slack":
        text = f"{escape(change['summary'], quote=False)} (<{url}|chart>)"
        return to_json({"text": text, "parse": "none", "unfurl_links": False})
    event = {"type": "change.detected", "timestamp": change["detected_timestamp"]}
    return to_json(event | {"data": change | {"url": url}})


def signed(route: Route, change_id: str, body: bytes) -> dict[str, str]:
    """The headers of the Standard Webhooks specification, for an attempt that is made now."""
    now = datetime.now(UTC)
    headers = {"webhook-id": change_id, "webhook-timestamp": str(int(now.timestamp()))}
    if route.secret:
        signer = Webhook(route.secret.get_secret_value())
        headers["webhook-signature"] = signer.sign(change_id, now, body.decode())
    return headers
