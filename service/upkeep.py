"""The work that a serving process does in the background."""

import asyncio
import contextlib
import gc
import multiprocessing
import signal
import time
from collections.abc import AsyncIterator

from service import metrics, streams
from service.errors import UnavailableError
from service.integrating import integration_work
from service.kernels import ensure_compiled
from service.runtime import Service
from service.stream_config import StreamConfig


@contextlib.asynccontextmanager
async def upkeep(service: Service) -> AsyncIterator[None]:
    """Run it for as long as the block lasts. On leaving, queued writes are finished."""
    await ensure_compiled(StreamConfig().model)
    metrics.forget_dead_workers()
    # Full collections would walk numba's and FastAPI's many long-lived objects mid-request.
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)
    feed = service.feed
    work = (feed.listen(), feed.sweep(), service.watch.poll(), _expire(service), _follow_parent())
    async with integration_work(service) as more, asyncio.TaskGroup() as group:
        tasks = [group.create_task(each) for each in (*work, *more)]
        yield
        await service.writer.queue.drain()
        for task in tasks:
            task.cancel()


async def _expire(service: Service) -> None:
    while True:
        service.writer.cache.drop_idle(time.time())
        with contextlib.suppress(UnavailableError):
            while await streams.expire_idle(service):
                pass
        await asyncio.sleep(1)


async def _follow_parent() -> None:
    """A worker whose `serve` was killed must not go on holding its port."""
    if parent := multiprocessing.parent_process():
        while parent.is_alive():
            await asyncio.sleep(0.5)
        signal.raise_signal(signal.SIGTERM)
