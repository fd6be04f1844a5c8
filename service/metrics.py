"""The Prometheus metrics that processes count, summed over the workers of one `serve`."""

import os
from pathlib import Path

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    disable_created_metrics,
    generate_latest,
)
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

disable_created_metrics()  # type: ignore[no-untyped-call]
_OWN = CollectorRegistry()
_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)

REQUESTS = Counter(
    "switchpoint_requests_total",
    "HTTP requests, and WebSocket writes (method WS), by their status.",
    ["method", "route", "status"],
    registry=_OWN,
)
LATENCY = Histogram(
    "switchpoint_request_duration_seconds",
    "Time to answer a request.",
    ["method", "route"],
    buckets=_BUCKETS,
    registry=_OWN,
)
SUBSCRIBERS = Gauge(
    "switchpoint_subscribers",
    "Open WebSocket subscriptions.",
    multiprocess_mode="livesum",
    registry=_OWN,
)
JOBS = Counter(
    "switchpoint_jobs_total", "Jobs that workers ended.", ["kind", "status"], registry=_OWN
)
SKIPPED = Counter(
    "switchpoint_samples_skipped_total",
    "What Prometheus sent that was not stored, by the reason.",
    ["reason"],
    registry=_OWN,
)
POLLS = Counter(
    "switchpoint_polls_total", "Requests for a query's values.", ["query", "result"], registry=_OWN
)
NOTIFICATIONS = Counter(
    "switchpoint_notifications_total",
    "Alerts for a destination, by their fate.",
    ["destination", "result"],
    registry=_OWN,
)
_POINTS = Counter(
    "switchpoint_observations_total", "Points received, by their fate.", ["result"], registry=_OWN
)
_POINTS_BY_FATE = [_POINTS.labels(result) for result in ("accepted", "duplicate", "rejected")]
_CHANGES = Counter("switchpoint_changes_total", "Changes declared.", registry=_OWN)
_ALERTS = Counter("switchpoint_alerts_total", "Changes that passed their rule.", registry=_OWN)


def count_points(accepted: int = 0, duplicate: int = 0, rejected: int = 0) -> None:
    """Count one request's points."""
    for counter, points in zip(_POINTS_BY_FATE, (accepted, duplicate, rejected), strict=True):
        if points:
            counter.inc(points)


def count_changes(alerts: list[bool]) -> None:
    """Count committed changes, given whether each is an alert."""
    _CHANGES.inc(len(alerts))
    _ALERTS.inc(sum(alerts))


def forget_dead_workers() -> None:
    """Stop counting the subscribers of workers that have died."""
    if folder := os.environ.get("PROMETHEUS_MULTIPROC_DIR"):
        for file in Path(folder).glob("gauge_livesum_*.db"):
            try:
                os.kill(int(file.stem.rpartition("_")[2]), 0)
            except ProcessLookupError:
                file.unlink(missing_ok=True)


def render(store: Collector) -> bytes:
    """All metrics, in the text format."""
    own: Collector = _OWN
    if folder := os.environ.get("PROMETHEUS_MULTIPROC_DIR"):
        own = MultiProcessCollector(None, folder)  # type: ignore[no-untyped-call]
    return generate_latest(own) + generate_latest(store)
