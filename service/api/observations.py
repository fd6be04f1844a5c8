"""Routes that take observations. They are the hot path, so they read their own parameters."""

from typing import Any, TypeVar

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ValidationError

from detector import explain
from service.api import bodies, openapi, problems, schemas
from service.api.exchange import off_loop_if_large, read_body, reply, service_of, stream_name
from service.api.queries import StreamWriteQuery, WriteQuery
from service.errors import InvalidError
from service.ingest import writes
from service.ingest.parts import Options, digest

router = APIRouter(prefix="/v1", tags=["observations"])

Query = TypeVar("Query", bound=BaseModel)
_DEFAULTS: dict[type[BaseModel], Any] = {kind: kind() for kind in (WriteQuery, StreamWriteQuery)}
_FILE_TYPES = (
    "text/csv",
    "text/tab-separated-values",
    "application/jsonl",
    "application/x-ndjson",
    "application/vnd.",  # Parquet and xlsx; and CSV, as Windows knows it
    "application/octet-stream",
)
_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "Makes a retry safe: it gets the first answer, and nothing is applied twice.",
    "schema": {"type": "string"},
}
_NAME = {"name": "name", "in": "path", "required": True, "schema": {"type": "string"}}
_CSV = {"schema": {"type": "string"}, "example": "timestamp,value\n2026-04-16T03:24:00Z,121.5\n"}


def _query(request: Request, model: type[Query]) -> Query:
    if not request.scope["query_string"]:
        default: Query = _DEFAULTS[model]
        return default
    try:
        return model.model_validate(dict(request.query_params))
    except ValidationError as error:
        raise InvalidError(f"query: {explain(error)}") from None


def _options(request: Request, body: bytes, backfill: bool, scores: bool = False) -> Options:
    if key := request.headers.get("idempotency-key"):
        return Options(backfill, scores, digest(key), digest(body, size=8))
    return Options(backfill, scores)


@router.post(
    "/streams/{name}/observations",
    response_model=schemas.Written,
    openapi_extra=openapi.json_body(bodies.Observations, True, **{"text/csv": _CSV})
    | {"parameters": [_NAME, _KEY, *openapi.query_parameters(StreamWriteQuery)]},
)
async def write_to_one_stream(request: Request) -> Response:
    """Store points, creating the stream if need be. Answered once all is committed."""
    service, name = service_of(request), stream_name(request.path_params["name"])
    query, config = _query(request, StreamWriteQuery), service.config
    body = await read_body(request, config.max_body_bytes)
    options = _options(request, body, query.backfill, query.scores)
    if request.headers.get("content-type", "").lower().startswith(_FILE_TYPES):
        as_text = bool((await writes.config_for(service, {name: None}))[name].levels)
        part = await off_loop_if_large(
            body, lambda: bodies.one_from_file(name, body, query, as_text, options, config)
        )
    else:
        part = await off_loop_if_large(
            body, lambda: bodies.one_from_json(name, body, options, config)
        )
    return reply(await writes.write_one(service, part))


@router.post(
    "/observations",
    response_model=schemas.ManyWritten,
    openapi_extra=openapi.json_body(bodies.ManyObservations)
    | {"parameters": [_KEY, *openapi.query_parameters(WriteQuery)]},
)
async def write_to_many_streams(request: Request) -> Response:
    """Store points for many streams. If some refuse theirs, the rest are applied, with a 409."""
    service, query = service_of(request), _query(request, WriteQuery)
    body = await read_body(request, service.config.max_body_bytes)
    options = _options(request, body, query.backfill)
    parts = await off_loop_if_large(
        body, lambda: bodies.many_from_json(body, options, service.config)
    )
    written = await (await writes.start_many(service, parts))
    if "rejected" in written:
        return problems.respond(problems.partly_refused(written))
    return reply(written)
