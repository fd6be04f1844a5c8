"""Routes for those who run the service: metrics and probes."""

import asyncio

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from service import metrics
from service.api.exchange import Running
from service.store_metrics import read_store

router = APIRouter(tags=["operations"])


@router.get("/metrics", response_class=PlainTextResponse)
async def read_metrics(service: Running) -> Response:
    """Prometheus metrics."""
    store = await read_store(service)
    text = await asyncio.to_thread(metrics.render, store)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.get("/healthz")
async def check_health() -> dict[str, str]:
    """200 while the process runs."""
    return {"status": "ok"}


@router.get("/readyz")
async def check_readiness(service: Running) -> dict[str, str]:
    """200 while the store can take writes, and 503 otherwise."""
    await service.connection.probe()
    return {"status": "ready"}
