"""The use cases of jobs: submit, list, read, cancel and delete."""

import asyncio
import contextlib
from typing import Any

import orjson

from detector import DetectorError, fits
from service import history
from service.documents import Document
from service.errors import (
    ConflictError,
    InvalidError,
    NotFoundError,
    TooLargeError,
    UnavailableError,
    as_invalid,
)
from service.ids import new_id
from service.jobs.packing import Request, restore
from service.runtime import Service
from service.store.jobs import Record
from service.stream_config import read_config
from service.times import rfc3339


async def stream_request(service: Service, kind: str, name: str, options: Document) -> Request:
    """A fit of a stream's retained points as they are now, in the stream's own terms."""
    stream = await history.find(service, name)
    config, rows = (
        read_config(stream.config),
        await history.stored_rows(service, name, 0, stream.head.count),
    )
    columns = history.score_columns(rows, config)
    own: Document = {"y": "value", "timezone": config.timezone, "levels": config.levels}
    if kind == "decomposition" or not stream.head.by_index:
        own["x"] = "timestamp"
    if config.baseline:
        own["baseline"] = config.baseline.model_dump()
    taken = fits.KINDS[kind].options.model_fields
    defaults = {option: value for option, value in own.items() if value and option in taken}
    if kind == "ordinal":
        defaults["predictors"] = []
    data = {"timestamp": columns["timestamp"], "value": columns["value"]}
    return Request(kind, data, defaults | options)


def _checked(request: Request, most_rows: int) -> bytes:
    if max(map(len, request.columns.values()), default=0) > most_rows:
        raise TooLargeError(f"a job may have {most_rows:,} rows at most")
    with as_invalid(DetectorError):
        fits.check(request.kind, request.columns, **request.options)
    return request.pack()


async def submit(service: Service, request: Request) -> Document:
    """Check a job, store it and queue it."""
    config, job_id = service.config, new_id()
    packed = await asyncio.to_thread(_checked, request, config.max_request_points)
    if not await service.jobs.add(job_id, request.kind, packed, config.max_open_jobs):
        raise UnavailableError(f"{config.max_open_jobs:,} jobs are waiting, which is max_open_jobs")
    described = await describe(service, job_id)
    with contextlib.suppress(UnavailableError):  # it is stored, so a worker's sweep will queue it
        await service.queue.put([job_id])
    return described


def _document(job_id: str, record: Record) -> Document:
    times = {
        name: rfc3339(float(record[name])) if name in record else None
        for name in ("created_at", "started_at", "finished_at")
    }
    return {
        "id": job_id,
        "kind": record["kind"],
        "status": record["status"],
        "progress": float(record.get("progress", 0)),
        "attempts": int(record.get("attempt", 0)),
        "ok": record["ok"] == "1" if "ok" in record else None,
        "error": record.get("error"),
        **times,
    }


def _no_such_job(job_id: str) -> NotFoundError:
    return NotFoundError(f"there is no job {job_id!r:.100}")


async def describe(service: Service, job_id: str) -> Document:
    """One job."""
    if record := (await service.jobs.records([job_id])).get(job_id):
        return _document(job_id, record)
    raise _no_such_job(job_id)


async def page(service: Service, after: str | None, limit: int, **wanted: str | None) -> Document:
    """Jobs, newest first, with these values of some fields. The cursor is None on the last page."""
    ids = [each for each in await service.jobs.ids() if after is None or each < after]
    found = [
        _document(job_id, record)
        for job_id, record in (await service.jobs.records(ids[::-1])).items()
        if all(value in (None, record[field]) for field, value in wanted.items())
    ]
    return {"jobs": found[:limit], "cursor": found[limit - 1]["id"] if len(found) > limit else None}


async def output(service: Service, job_id: str, name: str) -> bytes:
    """One of the files that a job made."""
    job = await describe(service, job_id)
    if job["status"] != "succeeded":
        reason = f": {job['error']}" if job["error"] else ""
        raise ConflictError(f"the job has no {name}, since its status is {job['status']}{reason}")
    if (file := await service.jobs.file(job_id, name)) is None:
        raise ConflictError(f"a job of kind {job['kind']} gives no {name}")
    return await asyncio.to_thread(restore, file)


async def delete(service: Service, job_id: str) -> None:
    """Cancel a job that has not ended, or delete one that has."""
    if not await service.jobs.delete(job_id):
        raise _no_such_job(job_id)


async def with_fit(service: Service, patch: dict[str, Any]) -> dict[str, Any]:
    """A stream's patch, with `job` replaced by the settings that the job found."""
    if "job" not in patch:
        return patch
    if not isinstance(job_id := patch["job"], str):
        raise InvalidError("job: give the id of a `tune` or `decomposition` job")
    settings: Document = orjson.loads(await output(service, job_id, "settings"))
    return settings | {name: value for name, value in patch.items() if name != "job"}
