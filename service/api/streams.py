"""Routes for streams and their past."""

from typing import Annotated

import orjson
from fastapi import APIRouter, Header, Query, Request, Response

from service import history, streams
from service.api import openapi, schemas
from service.api.exchange import SMALL_BODY, Name, Running, parse_json, read_body, reply
from service.api.queries import FeedPaging, Paging, ScoresQuery, StreamsQuery
from service.files.export import to_csv
from service.stream_config import StreamConfig, parse_label_filters

router = APIRouter(prefix="/v1", tags=["streams"])


@router.get("/streams", response_model=schemas.Streams)
async def list_streams(service: Running, query: Annotated[StreamsQuery, Query()]) -> Response:
    """Streams in name order."""
    labels = parse_label_filters(query.label)
    return reply(await streams.page(service, query.prefix, labels, query.after, query.limit))


@router.put(
    "/streams/{name}",
    response_model=schemas.Stream,
    responses={201: {"model": schemas.Stream}},
    openapi_extra=openapi.json_body(StreamConfig, required=False),
)
async def create_stream(service: Running, name: Name, request: Request) -> Response:
    """Create a stream. Repeating this is harmless; other settings get 409."""
    config = parse_json(StreamConfig, await read_body(request, SMALL_BODY) or b"{}")
    created = await streams.create(service, name, config)
    return reply(await streams.describe(service, name), 201 if created else 200)


@router.get("/streams/{name}", response_model=schemas.Stream)
async def read_stream(service: Running, name: Name) -> Response:
    """A stream, with its current regime and its forecast of the next point."""
    return reply(await streams.describe(service, name))


@router.delete("/streams/{name}", status_code=204)
async def delete_stream(service: Running, name: Name) -> None:
    """Delete a stream with its points, scores and changes."""
    await streams.delete(service, name)


@router.get(
    "/streams/{name}/scores",
    response_model=schemas.Scores,
    responses={200: {"content": {"text/csv": {}}}},
)
async def read_scores(
    service: Running,
    name: Name,
    query: Annotated[ScoresQuery, Query()],
    accept: Annotated[str, Header(include_in_schema=False)] = "",
) -> Response:
    """Retained rows, oldest first, pending ones included."""
    columns = await history.read_scores(
        service, name, query.start, query.end, query.from_index, query.limit, query.zscore_window
    )
    if query.format == "csv" or (query.format is None and "text/csv" in accept):
        return Response(to_csv(columns), media_type="text/csv")
    return reply(columns)


@router.get("/streams/{name}/run-length", response_model=schemas.RunLength)
async def read_run_length(service: Running, name: Name) -> Response:
    """The run-length posterior now."""
    return reply(await streams.run_length(service, name))


def _page(changes: list[bytes], cursor: str) -> Response:
    return reply({"changes": [orjson.Fragment(change) for change in changes], "cursor": cursor})


@router.get("/streams/{name}/changes", response_model=schemas.Changes, tags=["changes"])
async def read_stream_changes(
    service: Running, name: Name, query: Annotated[Paging, Query()]
) -> Response:
    """One stream's changes, oldest first."""
    return _page(*await history.read_changes(service, name, query.after, query.limit))


@router.get("/changes", response_model=schemas.Changes, tags=["changes"])
async def read_changes(service: Running, query: Annotated[FeedPaging, Query()]) -> Response:
    """All streams' changes, oldest first. The cursor also resumes `/v1/ws/changes`."""
    return _page(*await service.feed.page(query.after, query.wanted(), query.limit))
