"""Routes for snapshots."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response

from service import snapshots
from service.api import openapi, schemas
from service.api.exchange import NO_QUERY, SMALL_BODY, Name, Running, parse_json, read_body, reply
from service.api.queries import SnapshotsQuery
from service.api.streams import stream_reply

router = APIRouter(prefix="/v1", tags=["snapshots"])

Id = Annotated[str, Path(alias="id", max_length=100)]
_BINARY = "application/octet-stream"
_FILE = {"content": {_BINARY: {"schema": {"type": "string", "format": "binary"}}}}


@router.post(
    "/streams/{name}/snapshots",
    response_model=schemas.Snapshot,
    status_code=201,
    dependencies=NO_QUERY,
)
async def take_snapshot(service: Running, name: Name) -> Response:
    """Copy a stream: its settings, state, retained history and changes."""
    return reply(await snapshots.take(service, name), 201)


@router.post(
    "/streams/{name}/restore",
    response_model=schemas.Restored,
    openapi_extra=openapi.json_body(schemas.Restore),
    dependencies=NO_QUERY,
)
async def restore_snapshot(service: Running, name: Name, request: Request) -> Response:
    """Under another name this is a fork, which is muted. What it replaces is snapshotted first."""
    body = parse_json(schemas.Restore, await read_body(request, SMALL_BODY))
    stream, replaced = await snapshots.restore(service, name, body.snapshot)
    return stream_reply(stream, replaced=replaced)


@router.get("/snapshots", response_model=schemas.Snapshots)
async def list_snapshots(service: Running, query: Annotated[SnapshotsQuery, Query()]) -> Response:
    """Snapshots, oldest first."""
    return reply(await snapshots.page(service, query.stream, query.after, query.limit))


@router.post(
    "/snapshots",
    response_model=schemas.Snapshot,
    status_code=201,
    openapi_extra={"requestBody": {"required": True, **_FILE}},
    dependencies=NO_QUERY,
)
async def upload_snapshot(service: Running, request: Request) -> Response:
    """Store a snapshot's file, which is the whole body."""
    file = await read_body(request, service.config.max_body_bytes)
    return reply(await snapshots.upload(service, file), 201)


@router.get("/snapshots/{id}", response_model=schemas.Snapshot, dependencies=NO_QUERY)
async def read_snapshot(service: Running, snapshot_id: Id) -> Response:
    """One snapshot's description."""
    return reply(await snapshots.describe(service, snapshot_id))


@router.get(
    "/snapshots/{id}/file", response_class=Response, responses={200: _FILE}, dependencies=NO_QUERY
)
async def download_snapshot(service: Running, snapshot_id: Id) -> Response:
    """A snapshot's file."""
    file = await snapshots.download(service, snapshot_id)
    headers = {"Content-Disposition": f'attachment; filename="{snapshot_id}.snapshot"'}
    return Response(file, headers=headers, media_type=_BINARY)


@router.delete("/snapshots/{id}", status_code=204, dependencies=NO_QUERY)
async def delete_snapshot(service: Running, snapshot_id: Id) -> None:
    """Delete a snapshot."""
    await snapshots.delete(service, snapshot_id)
