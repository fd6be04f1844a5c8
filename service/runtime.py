"""One process's service: its parts, and its connection."""

import contextlib
from collections.abc import AsyncIterator

from service.config import Config
from service.errors import StartupError
from service.feed import Feed
from service.ingest.writer import Writer
from service.prometheus.counters import Counters
from service.quota import StreamQuota
from service.store.connection import Connection
from service.store.deliveries import DeliveryStore
from service.store.feed import FeedStore
from service.store.jobs import JobStore
from service.store.progress import ProgressStore
from service.store.queue import JobQueue
from service.store.snapshots import SnapshotStore
from service.store.streams import StreamStore
from service.watch import ScoreWatch


class Service:
    """What the use cases work with."""

    def __init__(self, config: Config, connection: Connection, url: str) -> None:
        self.config = config
        self.connection = connection
        self.store = StreamStore(connection, config.feed_retention)
        self.feed = Feed(FeedStore(connection, config.feed_retention))
        self.watch = ScoreWatch(self.store)
        self.quota = StreamQuota(self.store, config.max_streams)
        self.writer = Writer(self.store, self.feed, self.watch, self.quota, config)
        self.snapshots = SnapshotStore(connection, config.max_snapshots)
        self.jobs = JobStore(connection, config.job_retention)
        self.queue = JobQueue(url, connection.is_cluster)
        self.progress = ProgressStore(connection)
        self.deliveries = DeliveryStore(connection)
        self.counters = Counters(connection, self.store, config)
        self.sockets = 0


@contextlib.asynccontextmanager
async def running(config: Config) -> AsyncIterator[Service]:
    """The service, connected to its store."""
    if config.redis_url is None:
        raise StartupError("set SWITCHPOINT_REDIS_URL, or start with `switchpoint serve`")
    connection = await Connection.open(url := config.redis_url.get_secret_value())
    try:
        yield Service(config, connection, url)
    finally:
        await connection.close()
