"""Routes for the web page: its files, and finding the changes in a file that is dropped on it."""

import asyncio
import gzip
import hashlib
import mimetypes
from dataclasses import asdict
from functools import cache
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from detector import Settings
from service import assets, offline
from service.api import schemas
from service.api.exchange import Running, read_body, reply
from service.api.queries import DetectQuery
from service.documents import Document
from service.errors import NotFoundError, TooLargeError
from service.files.series import read_series
from service.reports import detection, document

router = APIRouter()

_FILE = {
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
}


@cache
def _asset(name: str) -> tuple[bytes, dict[str, str]]:
    packed = gzip.compress(assets.read(name), 6, mtime=0)
    # A report is shown in a frame, which inherits this policy and so needs its scripts allowed.
    policy = (
        f"default-src 'self'; script-src 'self' {document.script_hashes()}; "
        "style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; base-uri 'none'; "
        "frame-ancestors 'none'"
    )
    return packed, {
        "Content-Type": f"{mimetypes.guess_type(name)[0]}; charset=utf-8",
        "Content-Security-Policy": policy,
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-cache",
        "Vary": "Accept-Encoding",
        "ETag": f'W/"{hashlib.sha256(packed).hexdigest()[:16]}"',
    }


@router.api_route("/static/{name}", methods=["GET", "HEAD"], include_in_schema=False)
async def read_asset(request: Request, name: str) -> Response:
    """One of the page's files."""
    if name not in assets.names():
        raise NotFoundError(f"the page has no file {name!r:.100}")
    packed, headers = await asyncio.to_thread(_asset, name)
    if request.headers.get("if-none-match") == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    if "gzip" in request.headers.get("accept-encoding", ""):
        return Response(packed, headers=headers | {"Content-Encoding": "gzip"})
    return Response(assets.read(name), headers=headers)


@router.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
async def read_page(request: Request) -> Response:
    """The page. It holds no data, so it needs no key."""
    return await read_asset(request, "index.html")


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
