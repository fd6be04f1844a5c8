"""Routes for the web page's own files."""

import asyncio
import gzip
import hashlib
import mimetypes
from functools import cache

from fastapi import APIRouter, Request, Response

from service import assets
from service.errors import NotFoundError
from service.reports import document

router = APIRouter()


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
