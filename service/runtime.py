"""One process's service: its parts, and their start and stop."""

import asyncio
import contextlib
import gc
from collections.abc import AsyncIterator

from service.config import Config
from service.errors import StartupError
from service.feed import Feed
from service.ingest.writer import Writer
from service.kernels import ensure_compiled
from service.store.connection import Connection
from service.store.feed import FeedStore
from service.store.streams import StreamStore
from service.stream_config import StreamConfig
from service.watch import ScoreWatch


class Service:
    """What the use cases work with."""

    def __init__(self, config: Config, connection: Connection) -> None:
        self.config = config
        self.connection = connection
        self.store = StreamStore(connection)
        self.feed = Feed(FeedStore(connection, config.feed_retention))
        self.watch = ScoreWatch(self.store)
        self.writer = Writer(self.store, self.feed, self.watch, config)
        self.subscribers = 0


@contextlib.asynccontextmanager
async def running(config: Config) -> AsyncIterator[Service]:
    """The service with its background work. On leaving, queued writes are finished."""
    if config.redis_url is None:
        raise StartupError("set SWITCHPOINT_REDIS_URL, or start with `switchpoint serve`")
    connection = await Connection.open(config.redis_url.get_secret_value())
    async with contextlib.AsyncExitStack() as stack:
        stack.push_async_callback(connection.close)
        service = Service(config, connection)
        await ensure_compiled(StreamConfig().model)
        # Full collections would walk numba's and FastAPI's many long-lived objects mid-request.
        gc.freeze()
        gc.set_threshold(50_000, 20, 100)
        tasks = await stack.enter_async_context(asyncio.TaskGroup())
        for work in (service.feed.listen, service.feed.sweep, service.watch.poll):
            stack.callback(tasks.create_task(work()).cancel)
        yield service
        await service.writer.drain()
