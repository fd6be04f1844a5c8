"""The Prometheus metrics that are read from Redis, so that every process shows the same."""

import math
import time
from collections.abc import Iterable, Iterator

from prometheus_client.metrics_core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from service.errors import UnavailableError
from service.runtime import Service
from service.store.streams import Listed

# Family, name, help, and the field of a stream's head.
_OF_A_STREAM = (
    (GaugeMetricFamily, "value", "The newest value.", "value"),
    (GaugeMetricFamily, "score", "The newest final score.", "score"),
    (GaugeMetricFamily, "expected_run_length", "Posterior mean, in points.", "run_length"),
    (CounterMetricFamily, "changes", "Changes declared.", "changes"),
    (GaugeMetricFamily, "last_change_timestamp_seconds", "When the regime began.", "last_change"),
)


class StoreMetrics(Collector):
    """What the store held at one moment."""

    def __init__(self, gauges: list[Metric], streams: list[Listed]) -> None:
        self._gauges, self._streams = gauges, streams

    def collect(self) -> Iterable[Metric]:
        yield from self._gauges
        for family, name, text, field in _OF_A_STREAM:
            metric = family(f"switchpoint_stream_{name}", text, labels=["stream"])
            for stream in self._streams:
                if not math.isnan(reading := getattr(stream.head, field)):
                    metric.add_metric([stream.name], reading)
            yield metric


def _gauge(name: str, text: str, value: float) -> Metric:
    return GaugeMetricFamily(f"switchpoint_{name}", text, value)


def _gauges(name: str, text: str, label: str, values: dict[str, float]) -> Iterator[Metric]:
    if values:
        metric = GaugeMetricFamily(f"switchpoint_{name}", text, labels=[label])
        for each, value in values.items():
            metric.add_metric([each], value)
        yield metric


async def _of_integrations(service: Service) -> list[Metric]:
    config, store, now = service.config, service.deliveries, time.time()
    polled = await service.progress.polled_until([query.name for query in config.queries])
    sent = await store.deliveries([name for route in config.routes for name in route.destinations])
    newest = await service.feed.position(None)
    overdue = {
        q.name: max(now - polled[q.name] - q.step - q.delay, 0)
        for q in config.queries
        if q.name in polled
    }
    behind = {name: float(max(newest - own.cursor, 0)) for name, own in sent.items()}
    working = {name: float(not own.failing) for name, own in sent.items()}
    return [
        *_gauges("query_overdue_seconds", "How far polling is behind.", "query", overdue),
        *_gauges("destination_backlog", "Changes yet to be looked at.", "destination", behind),
        *_gauges("destination_up", "Whether the last attempt worked.", "destination", working),
    ]


async def read_store(service: Service) -> StoreMetrics:
    """With series of their own for the first `metrics_streams` streams by name."""
    store, cap = service.store, service.config.metrics_streams
    try:
        streams, total = (
            await store.listed(await store.names(cap)) if cap else [],
            await store.count(),
        )
        gauges = [
            _gauge("streams", "Streams that exist.", total),
            _gauge(
                "streams_over_cap",
                "Streams with no series of their own, because of the metrics_streams setting.",
                max(total - len(streams), 0),
            ),
            _gauge(
                "jobs_open", "Jobs that are queued or running.", len(await service.jobs.ids(True))
            ),
            *await _of_integrations(service),
        ]
    except UnavailableError:
        streams, gauges = [], []
    return StoreMetrics(
        [_gauge("store_up", "Whether Redis answered.", bool(gauges)), *gauges], streams
    )
