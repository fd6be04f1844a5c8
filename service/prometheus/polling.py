"""Polling a PromQL query: first its history, as backfill, and then each new step."""

import asyncio
import contextlib
import logging
import time
from typing import Any

import httpx
import numpy as np
import orjson

from service import metrics
from service.errors import UnavailableError
from service.ingest.parts import Options, Part
from service.ingest.samples import Reading
from service.integrations import Query
from service.prometheus.series import METRIC, OWN_PREFIXES, stream_name
from service.prometheus.tally import Tally
from service.runtime import Service
from service.times import Times

log = logging.getLogger(__name__)

_STEPS_AT_ONCE = 720  # Prometheus allows 11,000; fewer bound a reply of many series
_LONGEST_PAUSE = 30.0


class PollError(Exception):
    """Prometheus did not give a usable answer."""


async def poll(service: Service, query: Query, client: httpx.AsyncClient) -> None:
    """For ever. Steps are multiples of the query's `step`, so a repeat gives duplicates."""
    trouble = None
    while True:
        pause = min(query.step, _LONGEST_PAUSE)
        try:
            with contextlib.suppress(UnavailableError):
                pause = await _advance(service, query, client)
                trouble = None
        except PollError as error:
            metrics.POLLS.labels(query.name, "failed").inc()
            if trouble != (trouble := str(error)):
                log.warning("the query %r failed, and will be tried again: %s", query.name, trouble)
        await asyncio.sleep(pause)


async def _advance(service: Service, query: Query, client: httpx.AsyncClient) -> float:
    """Load the next steps that are due, and return how long to wait for more."""
    due, step = time.time() - query.delay, query.step
    live_from, done = await service.progress.of_query(query.name, due, due - query.past)
    first = int(done // step) + 1
    backfill = first * step <= live_from
    last = min(int((min(live_from, due) if backfill else due) // step), first + _STEPS_AT_ONCE - 1)
    if last < first:
        return first * step - due
    options, parts = Options(backfill=backfill), []
    for series in await _ask(query, client, first * step, last * step):
        labels = series["metric"] | query.labels | {"query": query.name}
        if series.get("values") and not labels.get(METRIC, "").startswith(OWN_PREFIXES):
            times, values = np.array(series["values"], float).T.copy()
            name, rows = (
                stream_name(query.name, _distinguishing(series["metric"])),
                range(len(times)),
            )
            parts.append(
                Part(name, values, Times(times), rows, options, labels, reading=Reading(False))
            )
    await service.writer.queue.submit(parts)
    (tally := Tally()).add(parts)
    await service.progress.save_query(query.name, last * step)
    if tally.first_refusal:
        log.warning("a series of the query %r was refused: %s", query.name, tally.first_refusal)
    metrics.POLLS.labels(query.name, "succeeded").inc()
    return 0.0


def _distinguishing(labels: dict[str, str]) -> dict[str, str]:
    """A query may return several metrics that have the same labels."""
    return labels | {"metric": labels[METRIC]} if METRIC in labels else labels


async def _ask(query: Query, client: httpx.AsyncClient, start: int, end: int) -> list[Any]:
    form = {"query": query.query, "start": start, "end": end, "step": query.step}
    try:
        reply = await client.post(
            query.endpoint, data=form, headers=query.revealed_headers, timeout=130
        )
    except httpx.HTTPError as error:
        raise PollError(type(error).__name__) from None
    if not reply.is_success:
        raise PollError(f"status {reply.status_code}: {reply.text!r:.300}")
    try:
        return list((await asyncio.to_thread(orjson.loads, reply.content))["data"]["result"])
    except (ValueError, KeyError, TypeError):
        raise PollError("the reply is not that of Prometheus's API") from None
