"""The use cases that write observations, and their replies."""

import asyncio
from collections.abc import Awaitable

import orjson

from service import history, metrics
from service.documents import Document
from service.errors import InvalidError, ServiceError
from service.ingest.parts import Outcome, Part
from service.ingest.scheduler import Lane
from service.runtime import Service
from service.stream_config import StreamConfig, config_for_new, read_config


async def write_one(service: Service, part: Part) -> Document:
    """Write to one stream. A refusal is raised."""
    if isinstance(part.values, list):
        await _check_types(service, [part])
    await service.writer.queue.submit([part])
    if isinstance(part.result, ServiceError):
        metrics.count_points(rejected=len(part.rows))
        raise part.result
    reply = await _reply(service, [part])
    if part.options.scores and part.result:
        receipt, rows = part.result.receipt, part.result.rows
        if rows is None:
            rows = await history.stored_rows(
                service, part.stream, receipt.scored_before, receipt.scored_after
            )
            rows = rows.between(receipt.scored_before, receipt.scored_after)
        reply["scores"] = history.score_columns(rows, part.result.config)
    return reply


async def start_many(
    service: Service, parts: list[Part], lane: Lane | None = None
) -> Awaitable[Document]:
    """Queue a write to many streams, and return its reply to wait for.

    Refusals are listed in the reply, under `rejected`.
    """
    if odd := [part for part in parts if isinstance(part.values, list)]:
        await _check_types(service, odd)
    return _reply_when(service.writer.queue.submit(parts, lane), service, parts)


async def _reply_when(done: asyncio.Future[None], service: Service, parts: list[Part]) -> Document:
    await done
    return await _reply(service, parts)


async def config_for(
    service: Service, streams: dict[str, dict[str, str] | None]
) -> dict[str, StreamConfig]:
    """The settings that a write to each of these streams, with these labels, would meet."""
    stored = {
        found.name: read_config(found.config) for found in await service.store.listed(list(streams))
    }
    templates = service.config.templates
    return {
        name: stored.get(name) or config_for_new(templates, name, labels or {})
        for name, labels in streams.items()
    }


async def _check_types(service: Service, parts: list[Part]) -> None:
    """Text or a boolean for a stream of numbers makes the whole request malformed."""
    configs = await config_for(service, {part.stream: part.labels for part in parts})
    for part in parts:
        model = configs[part.stream].model
        allowed = {"categorical": (str, bool), "bernoulli": (bool,)}.get(model, ())
        for row, value in zip(part.rows, part.values, strict=True):
            if isinstance(value, str | bool) and not isinstance(value, allowed):
                raise InvalidError(f"value {orjson.dumps(value).decode():.60} is not a number", row)


async def _reply(service: Service, parts: list[Part]) -> Document:
    accepted = duplicates = replayed = refused = 0
    changes: list[bytes] = []
    rejected = []
    for part in parts:
        result = part.result
        if isinstance(result, Outcome):
            receipt = result.receipt
            accepted += receipt.accepted
            duplicates += receipt.duplicates
            if result.changes is not None:
                changes += result.changes
                continue
            replayed += receipt.accepted
            if count := receipt.changes_after - receipt.changes_before:
                stored = await service.store.changes(part.stream, receipt.changes_before, count)
                changes += [change for number, change in stored if number <= receipt.changes_after]
        elif result:
            refused += len(part.rows)
            row = part.rows[0] if result.row is None else result.row
            rejected.append({"stream": part.stream, "row": row, "reason": result.reason})
    metrics.count_points(accepted - replayed, duplicates + replayed, refused)
    reply = {
        "accepted": accepted,
        "duplicates": duplicates,
        "changes": [orjson.Fragment(change) for change in changes],
    }
    if replayed:
        reply["replayed"] = True
    return reply | {"rejected": rejected} if rejected else reply
