"""Routes for jobs."""

import asyncio
from collections.abc import AsyncGenerator
from typing import Annotated, Any, Self

from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field, Json, ValidationError, model_validator
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from detector import explain, fits
from service.api import bodies, job_schemas, openapi
from service.api.exchange import NO_QUERY, Running, off_loop_if_large, parse_json, read_body, reply
from service.api.queries import JobsQuery
from service.errors import InvalidError
from service.files.columns import read_columns
from service.files.series import Spelling
from service.jobs import desk, packing
from service.reports import document

router = APIRouter(prefix="/v1", tags=["jobs"])

Id = Annotated[str, Path(alias="id", max_length=100)]
_OPTIONS = {"anyOf": [openapi.reference(kind.options) for kind in fits.KINDS.values()]}
_EXAMPLE: dict[str, Any] = {
    "kind": "changepoints",
    "data": {"columns": {"year": [1990, 1991, 1992, 1993], "floods": [5, 6, 0, 1]}},
    "options": {"y": "floods", "x": "year", "family": "poisson", "count": 1},
}


class JobData(BaseModel):
    """Columns, or else the name of a stream whose history to fit."""

    model_config = ConfigDict(extra="forbid")

    columns: dict[str, bodies.Values] | None = Field(None, max_length=1000)
    stream: str | None = None

    @model_validator(mode="after")
    def _one_or_the_other(self) -> Self:
        if (self.columns is None) == (self.stream is None):
            raise ValueError("give either `columns` or `stream`")
        return self


class NewJob(BaseModel):
    """A fit to run."""

    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [_EXAMPLE]})

    kind: fits.KindName
    data: JobData
    options: dict[str, Any] = Field({}, description="Those of the kind, such as `TuneOptions`.")


class Upload(Spelling):
    """What goes with a file: as the other fields of a form, or in the query."""

    model_config = ConfigDict(extra="forbid")

    kind: fits.KindName
    options: Json[dict[str, Any]] = Field({}, description="As JSON.")


_FORM = {
    "type": "object",
    "required": ["kind", "file"],
    "properties": {
        "kind": {"enum": list(fits.KINDS)},
        "options": {
            "type": "string",
            "contentMediaType": "application/json",
            "contentSchema": _OPTIONS,
        },
        "file": {"type": "string", "format": "binary"},
    },
}


async def _form(request: Request, body: bytes) -> tuple[bytes, dict[str, Any]]:
    async def whole() -> AsyncGenerator[bytes]:
        for start in range(0, len(body), 1 << 20):
            yield body[start : start + (1 << 20)]

    try:
        form = await MultiPartParser(request.headers, whole(), max_files=1, max_fields=10).parse()
    except (MultiPartException, ValueError) as error:
        raise InvalidError(f"the form is malformed: {error}") from None
    try:
        if not isinstance(file := form.get("file"), UploadFile):
            raise InvalidError("file: send the data as a file, in the form's field `file`")
        return await file.read(), {name: value for name, value in form.items() if name != "file"}
    finally:
        await form.close()


@router.post(
    "/jobs",
    response_model=job_schemas.Job,
    status_code=202,
    openapi_extra=openapi.json_body(NewJob, True, **{"multipart/form-data": {"schema": _FORM}}),
)
async def submit_job(service: Running, request: Request) -> Response:
    """Check a fit and queue it. A file may be a form's `file`, or the body if `?kind=` is given."""
    config, fields = service.config, dict[str, Any](request.query_params)
    body = await read_body(request, config.max_body_bytes)
    if request.headers.get("content-type", "").lower().startswith("multipart/"):
        body, form = await _form(request, body)
        fields = {"kind": None} | fields | form
    if fields:
        try:
            upload = Upload.model_validate(fields)
        except ValidationError as error:
            raise InvalidError(explain(error)) from None
        how = (upload.kind, upload.options, upload, config.max_request_points)
        job = packing.Request(upload.kind, *await asyncio.to_thread(read_columns, body, *how))
    else:
        bodies.check_size(body, config, commas_a_row=8)
        new = await off_loop_if_large(body, lambda: parse_json(NewJob, body))
        job = packing.Request(new.kind, new.data.columns or {}, new.options)
        if new.data.stream is not None:
            job = await desk.stream_request(service, new.kind, new.data.stream, new.options)
    queued = await desk.submit(service, job)
    return reply(queued, 202, {"Location": f"/v1/jobs/{queued['id']}"})


@router.get("/jobs", response_model=job_schemas.Jobs)
async def list_jobs(service: Running, query: Annotated[JobsQuery, Query()]) -> Response:
    """Jobs, newest first."""
    wanted = {"status": query.status, "kind": query.kind}
    return reply(await desk.page(service, query.after, query.limit, **wanted))


@router.get("/jobs/{id}", response_model=job_schemas.Job, dependencies=NO_QUERY)
async def read_job(service: Running, job_id: Id) -> Response:
    """A job's status and progress."""
    return reply(await desk.describe(service, job_id))


@router.get("/jobs/{id}/result", response_model=job_schemas.FitResult, dependencies=NO_QUERY)
async def read_job_result(service: Running, job_id: Id) -> Response:
    """What the fit found. 409 unless the job has succeeded."""
    return Response(await desk.output(service, job_id, "result"), media_type="application/json")


@router.get("/jobs/{id}/draws", response_model=job_schemas.Draws, dependencies=NO_QUERY)
async def read_job_draws(service: Running, job_id: Id) -> Response:
    """Posterior draws, for `arviz.from_json` or `arviz.from_dict`."""
    return Response(await desk.output(service, job_id, "draws"), media_type="application/json")


@router.get(
    "/jobs/{id}/report",
    response_class=Response,
    responses={200: {"content": {"text/html": {}}}},
    dependencies=NO_QUERY,
)
async def read_job_report(service: Running, job_id: Id) -> Response:
    """A page with the fit's plots, which needs nothing else."""
    page = document.page((await desk.output(service, job_id, "report")).decode())
    # A sandbox gives the page no origin, so nothing in it could call the service.
    headers = {"Content-Security-Policy": "sandbox allow-scripts allow-downloads"}
    return Response(page, headers=headers, media_type="text/html")


@router.delete("/jobs/{id}", status_code=204, dependencies=NO_QUERY)
async def delete_job(service: Running, job_id: Id) -> None:
    """Cancel a job that has not ended. One that has is deleted."""
    await desk.delete(service, job_id)
