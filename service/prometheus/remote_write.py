"""The use case that takes a remote write. Specifications 1.0 and 2.0 are at prometheus.io."""

import math
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from pydantic import TypeAdapter, ValidationError

from service import metrics
from service.config import Config
from service.errors import TooLargeError
from service.ingest.parts import Options, Part
from service.ingest.samples import Reading
from service.prometheus import wire
from service.prometheus.series import METRIC, OWN_PREFIXES, alert_rule, stream_name
from service.prometheus.tally import Tally
from service.runtime import Service
from service.stream_config import Labels
from service.times import Times

_LABELS: TypeAdapter[dict[str, str]] = TypeAdapter(Labels)
_LIVE = Options()


class Series(NamedTuple):
    """What a set of labels stands for."""

    metric: str
    stream: str
    labels: dict[str, str]


@lru_cache(maxsize=1 << 16)
def _identify(key: tuple[object, ...]) -> Series | None:
    pairs = wire.label_pairs(key)
    labels = {name: value for name, value in pairs if value}  # an empty label is an absent one
    if METRIC not in labels or len(dict(pairs)) < len(pairs):
        return None
    try:
        _LABELS.validate_python(labels)
    except ValidationError:
        return None
    return Series(labels[METRIC], stream_name(labels[METRIC], labels), labels)


class Batch:
    """A request's samples, gathered by series."""

    def __init__(self, body: bytes, proto: str, config: Config) -> None:
        request, self.tally = wire.Request(body, proto, config.max_inflated_bytes), Tally()
        if len(request) > config.max_request_points:
            raise TooLargeError(f"a request may have {config.max_request_points:,} series at most")
        self.families, skipped = request.families(), self.tally.skipped
        self.series: dict[str, tuple[Series, int, list[tuple[float, float]]]] = {}
        self.own = total = 0
        for key, own, metric_type in request:
            if (total := total + len(samples := own.samples[:])) > config.max_request_points:
                raise TooLargeError(
                    f"a request may have {config.max_request_points:,} samples at most"
                )
            if own.histograms or own.exemplars:
                skipped.update(histogram=len(own.histograms), exemplar=len(own.exemplars))
            if not samples:
                continue
            if (series := _identify(key) if sum(map(len, key)) < 1 << 13 else None) is None:
                skipped["bad_labels"] += len(samples)
            elif series.metric.startswith(OWN_PREFIXES):
                self.own += len(samples)
            else:
                points = self.series.setdefault(series.stream, (series, metric_type, []))[2]
                for sample in samples:
                    points.append((sample.value, sample.timestamp / 1000))
        if len(self.series) > config.max_request_streams:
            raise TooLargeError(f"a request may have {config.max_request_streams:,} series at most")


async def write(service: Service, batch: Batch) -> Tally:
    """Store what can be used. Our own series count as written, so that senders do not complain."""
    found, counters = batch.series.values(), service.counters
    await counters.learn(batch.families, {series.metric for series, _, _ in found})

    @cache
    def treatment(metric: str, metric_type: int) -> tuple[Reading, dict[str, Any]]:
        how = counters.reading(metric, metric_type)
        return how, alert_rule(metric, how.counts)

    parts = []
    for series, metric_type, points in found:
        how, rule = treatment(series.metric, metric_type)
        rows, point = range(len(points)), points[0]
        part = Part(series.stream, None, None, rows, _LIVE, series.labels, point, how, rule)
        if len(points) > 1 or math.isinf(point[0]):
            values, times = np.array(points).T.copy()
            part.values, part.times, part.point = values, Times(times), None
        parts.append(part)
    await service.writer.queue.submit(parts)
    batch.tally.add(parts)
    batch.tally.written += batch.own
    metrics.SKIPPED.labels("own").inc(batch.own)
    return batch.tally
