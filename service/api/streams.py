"""Routes for streams and their past."""

import asyncio
from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Header, Query, Request, Response

from service import copies, heat_map, history, listing, streams, updates
from service.api import openapi, schemas
from service.api.exchange import NO_QUERY, SMALL_BODY, Name, Running, parse_json, read_body, reply
from service.api.queries import (
    FeedPaging,
    HeatMapQuery,
    Paging,
    ScoresQuery,
    StreamsQuery,
    UpdateQuery,
)
from service.files.export import to_csv
from service.ingest.live import LiveStream
from service.jobs import desk
from service.stream_config import StreamConfig, parse_label_filters

router = APIRouter(prefix="/v1", tags=["streams"])


def stream_reply(stream: LiveStream, status: int = 200, **more: Any) -> Response:
    """A stream, with the version of its settings as the ETag."""
    return reply(streams.describe(stream) | more, status, {"ETag": stream.head.etag})


@router.get("/streams", response_model=schemas.Streams)
async def list_streams(service: Running, query: Annotated[StreamsQuery, Query()]) -> Response:
    """Streams in name order."""
    labels = parse_label_filters(query.label)
    wanted = listing.Wanted(query.prefix, labels, query.search.casefold().split())
    return reply(await listing.page(service, wanted, query.after, query.limit, query.recent))


@router.put(
    "/streams/{name}",
    response_model=schemas.Stream,
    responses={201: {"model": schemas.Stream}},
    openapi_extra=openapi.json_body(StreamConfig, required=False),
    dependencies=NO_QUERY,
)
async def create_stream(service: Running, name: Name, request: Request) -> Response:
    """Create a stream. Repeating this is harmless; other settings get 409."""
    config = parse_json(StreamConfig, await read_body(request, SMALL_BODY) or b"{}")
    created = await streams.create(service, name, config)
    return stream_reply(await copies.load(service, name), 201 if created else 200)


@router.get("/streams/{name}", response_model=schemas.Stream, dependencies=NO_QUERY)
async def read_stream(service: Running, name: Name) -> Response:
    """A stream, with its current regime and its forecast of the next point."""
    return stream_reply(await copies.load(service, name))


@router.patch(
    "/streams/{name}",
    response_model=schemas.Stream | schemas.Preview,
    openapi_extra=openapi.json_body(schemas.Patch),
)
async def update_stream(
    service: Running,
    name: Name,
    request: Request,
    query: Annotated[UpdateQuery, Query()],
    if_match: Annotated[str | None, Header(description="An ETag: 412 if it is stale.")] = None,
) -> Response:
    """Change any settings of a live stream, or preview the changes that they would have found."""
    patch = parse_json(schemas.Patch, await read_body(request, SMALL_BODY)).root
    patch = await desk.with_fit(service, patch)
    if query.dry_run:
        return reply(await updates.preview(service, name, patch, if_match))
    return stream_reply(await updates.update(service, name, patch, if_match))


@router.post("/streams/{name}/reset", response_model=schemas.Stream, dependencies=NO_QUERY)
async def reset_stream(service: Running, name: Name) -> Response:
    """Start a new regime with the next point, as at a known deploy, with no change declared."""
    return stream_reply(await updates.reset(service, name))


@router.delete("/streams/{name}", status_code=204, dependencies=NO_QUERY)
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
        return Response(await asyncio.to_thread(to_csv, columns), media_type="text/csv")
    return reply(columns)


@router.get("/streams/{name}/run-length", response_model=schemas.RunLength, dependencies=NO_QUERY)
async def read_run_length(service: Running, name: Name) -> Response:
    """The run-length posterior now."""
    return reply(await streams.run_length(service, name))


@router.get("/streams/{name}/run-length/history", response_model=schemas.HeatMap)
async def read_run_length_history(
    service: Running, name: Name, query: Annotated[HeatMapQuery, Query()]
) -> Response:
    """The run-length posterior after each of some rows, under the stream's present settings."""
    return reply(
        await heat_map.read(service, name, query.from_index, query.to_index, query.columns)
    )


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
    after = query.after if query.recent is None else await service.feed.cursor_before(query.recent)
    return _page(*await service.feed.page(after, query.wanted(), query.limit))
