"""Prometheus metrics. Counters are summed over workers, and stream gauges are read from Redis."""

import math
import os
from collections.abc import Iterable
from pathlib import Path

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    disable_created_metrics,
    generate_latest,
)
from prometheus_client.metrics_core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from service.errors import UnavailableError
from service.store.streams import Listed, StreamStore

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
_POINTS = Counter(
    "switchpoint_observations_total", "Points received, by their fate.", ["result"], registry=_OWN
)
_POINTS_BY_FATE = [_POINTS.labels(result) for result in ("accepted", "duplicate", "rejected")]
_CHANGES = Counter("switchpoint_changes_total", "Changes declared.", registry=_OWN)
_ALERTS = Counter("switchpoint_alerts_total", "Changes that passed their rule.", registry=_OWN)

# Family, name, help, and the field of a stream's head.
_OF_A_STREAM = (
    (GaugeMetricFamily, "value", "The newest value.", "value"),
    (GaugeMetricFamily, "score", "The newest final score.", "score"),
    (GaugeMetricFamily, "expected_run_length", "Posterior mean, in points.", "run_length"),
    (CounterMetricFamily, "changes", "Changes declared.", "changes"),
    (GaugeMetricFamily, "last_change_timestamp_seconds", "When the regime began.", "last_change"),
)


def count_points(accepted: int = 0, duplicate: int = 0, rejected: int = 0) -> None:
    """Count one request's points."""
    for counter, points in zip(_POINTS_BY_FATE, (accepted, duplicate, rejected), strict=True):
        if points:
            counter.inc(points)


def count_changes(alerts: list[bool]) -> None:
    """Count committed changes, given whether each is an alert."""
    _CHANGES.inc(len(alerts))
    _ALERTS.inc(sum(alerts))


class StoreMetrics(Collector):
    """What the store held at one moment. `total` is None if it could not be reached."""

    def __init__(self, streams: list[Listed], total: int | None) -> None:
        self._streams, self._total = streams, total

    def collect(self) -> Iterable[Metric]:
        up = self._total is not None
        yield GaugeMetricFamily("switchpoint_store_up", "Whether Redis answered.", up)
        if self._total is None:
            return
        yield GaugeMetricFamily("switchpoint_streams", "Streams that exist.", self._total)
        yield GaugeMetricFamily(
            "switchpoint_streams_over_cap",
            "Streams with no series of their own, because of the metrics_streams setting.",
            max(self._total - len(self._streams), 0),
        )
        for family, name, text, field in _OF_A_STREAM:
            metric = family(f"switchpoint_stream_{name}", text, labels=["stream"])
            for stream in self._streams:
                if not math.isnan(reading := getattr(stream.head, field)):
                    metric.add_metric([stream.name], reading)
            yield metric


async def read_store(store: StreamStore, cap: int) -> StoreMetrics:
    """The first `cap` streams by name."""
    try:
        streams = await store.listed(await store.names(cap)) if cap else []
        return StoreMetrics(streams, await store.count())
    except UnavailableError:
        return StoreMetrics([], None)


def forget_dead_workers() -> None:
    """Stop counting the subscribers of workers that have died."""
    if folder := os.environ.get("PROMETHEUS_MULTIPROC_DIR"):
        for file in Path(folder).glob("gauge_livesum_*.db"):
            try:
                os.kill(int(file.stem.rpartition("_")[2]), 0)
            except ProcessLookupError:
                file.unlink(missing_ok=True)


def render(store: StoreMetrics) -> bytes:
    """All metrics, in the text format."""
    own: Collector = _OWN
    if folder := os.environ.get("PROMETHEUS_MULTIPROC_DIR"):
        own = MultiProcessCollector(None, folder)  # type: ignore[no-untyped-call]
    return generate_latest(own) + generate_latest(store)
