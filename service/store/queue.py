"""The queue that hands jobs to workers: a docket, which carries their ids and nothing else."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from datetime import timedelta

from docket import Docket, Worker

from service.errors import UnavailableError
from service.store import keys
from service.store.connection import FAILURES

_LEASE = timedelta(seconds=10)  # a silent worker's job goes to another after this long
_PATIENCE_SECONDS = 3.0

# It logs a traceback at each try while Redis is away, which the probes and metrics already show.
logging.getLogger("docket").setLevel(logging.CRITICAL)


async def fit(job_id: str) -> None:
    """The task's name and arguments. A worker puts its own function in its place."""


class JobQueue:
    """A job is delivered at least once. Its record says whether there is still work to do."""

    def __init__(self, url: str, is_cluster: bool) -> None:
        self._url = url.replace("://", "+cluster://", 1) if is_cluster else url

    @contextlib.asynccontextmanager
    async def _docket(self) -> AsyncIterator[Docket]:
        try:
            async with Docket(keys.QUEUE, self._url, execution_ttl=timedelta(0)) as docket:
                yield docket
        except FAILURES as error:
            raise UnavailableError(f"the store is unavailable: {error}") from error

    async def put(self, job_ids: list[str]) -> None:
        """Queue those of these jobs that are not queued or being worked on already."""
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS), self._docket() as docket:
                for job_id in job_ids:
                    await docket.add(fit, key=job_id)(job_id)
        except TimeoutError:
            raise UnavailableError("the store is unavailable: it did not answer") from None

    async def work(self, handle: Callable[[str], Awaitable[None]], slots: int) -> None:
        """For ever, call a function with each job's id, for some jobs at once."""

        async with self._docket() as docket:
            docket.register(handle, [fit.__name__])
            worker = Worker(
                docket,
                concurrency=slots,
                redelivery_timeout=_LEASE,
                reconnection_delay=timedelta(seconds=1),
                scheduling_resolution=timedelta(seconds=5),  # no job is ever put off
                schedule_automatic_tasks=False,
            )
            async with worker:
                await worker.run_forever()
