"""Which metrics are counters: from the operator, then from their metadata, then by their names."""

import time
from fnmatch import fnmatchcase

from service.config import Config
from service.ingest.samples import Reading
from service.prometheus import wire
from service.prometheus.series import METRIC
from service.store.connection import Connection
from service.store.metric_types import MetricTypeStore
from service.store.streams import StreamStore

_CUMULATIVE = ("_count", "_sum", "_bucket")  # of a histogram or a summary
_FRESH_SECONDS = 5.0


def _by_name(metric: str) -> bool:
    # A colon marks a recording rule, which has usually taken a rate already.
    return metric.endswith(("_total", *_CUMULATIVE)) and ":" not in metric


class Counters:
    """Version 1 sends metadata now and then, so what it adds to the names is kept in the store."""

    def __init__(self, connection: Connection, streams: StreamStore, config: Config) -> None:
        self._store, self._streams, self._config = MetricTypeStore(connection), streams, config
        self._known: dict[str, bool] = {}
        self._fresh_until = 0.0

    async def learn(self, families: list[tuple[str, int]], metrics: set[str]) -> None:
        """Note where a request's metadata belies the names, and catch up with other processes."""
        gauges, news = {name for name, kind in families if kind == wire.GAUGE}, {}
        for name, kind in families:
            counts = kind == wire.COUNTER
            if (
                kind in (wire.COUNTER, wire.GAUGE)
                and counts != _by_name(name)
                and name not in self._known
            ):
                # OpenMetrics leaves _total off a family's name, which may then be a gauge's.
                total = f"{name}_total"
                if not counts or not (
                    name in gauges or total in metrics or await self._exists(total)
                ):
                    news[name] = counts
        if news or time.monotonic() > self._fresh_until:
            self._known = await self._store.add(news)
            self._fresh_until = time.monotonic() + _FRESH_SECONDS

    async def _exists(self, metric: str) -> bool:
        return bool(await self._streams.names(1, label=(METRIC, metric)))

    def reading(self, metric: str, metric_type: int) -> Reading:
        """How a metric's samples are to be read."""
        for patterns, counts in ((self._config.gauges, False), (self._config.counters, True)):
            if any(fnmatchcase(metric, pattern) for pattern in patterns):
                return Reading(counts, sure=True)
        if metric_type in (wire.HISTOGRAM, wire.SUMMARY):
            return Reading(metric.endswith(_CUMULATIVE), sure=True)
        if metric_type:
            return Reading(metric_type == wire.COUNTER, sure=True)
        return Reading(self._known.get(metric, _by_name(metric)), sure=metric in self._known)
