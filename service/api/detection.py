"""The route that finds the changes in a file, such as one that is dropped on the page."""

import asyncio
from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from detector import Settings
from service import offline
from service.api import schemas
from service.api.exchange import Running, read_body, reply
from service.api.queries import DetectQuery
from service.documents import Document
from service.errors import TooLargeError
from service.files.series import read_series
from service.reports import detection

router = APIRouter()

_FILE = {
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
}


@router.post(
    "/v1/detect",
    response_model=schemas.Detected,
    tags=["changes"],
    openapi_extra={"requestBody": _FILE},
)
async def detect_in_file(
    service: Running, request: Request, query: Annotated[DetectQuery, Query()]
) -> Response:
    """The changes in a file, which is the whole body. Nothing is stored."""
    config = service.config
    body = await read_body(request, config.max_body_bytes)

    def work() -> Document:
        found, remarks = read_series(body, query, config.max_request_points)
        if len(found) > config.max_request_streams:
            raise TooLargeError(f"a file may have {config.max_request_streams:,} series at most")
        findings = offline.find_changes(found, Settings(timezone=query.timezone))
        report = detection.describe(findings)
        report.notes += remarks
        report.figures = detection.figures(findings, None)
        return offline.document(findings) | {"report": asdict(report)}

    return reply(await asyncio.to_thread(work))
