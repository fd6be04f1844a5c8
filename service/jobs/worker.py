"""Taking jobs from the queue, and seeing each through to its end."""

import asyncio
import contextlib
import multiprocessing
import signal
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

import psutil

from service import metrics
from service.errors import UnavailableError
from service.jobs import child
from service.runtime import Service

LIVES = 3  # attempts that may die before a job is given up
_LOOK_SECONDS = 0.2  # between looks for a cancel
_SWEEP_SECONDS = 5.0

_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(["__main__", "service.jobs.preload"])


@contextlib.asynccontextmanager
async def working(service: Service) -> AsyncIterator[None]:
    """Run jobs for as long as the block lasts. On leaving, those in hand are queued again."""
    worker = _Worker(service)
    async with asyncio.TaskGroup() as group:
        chores = (worker.sweep, worker.take_jobs) if service.config.job_slots else ()
        tasks = [group.create_task(chore()) for chore in chores]
        try:
            yield
        finally:
            await worker.stop()
            for task in tasks:
                task.cancel()


class _Worker:
    def __init__(self, service: Service) -> None:
        self._service, self._store, self._config = service, service.jobs, service.config
        self._stopping, self._in_hand = False, 0

    async def take_jobs(self) -> None:
        while True:
            with contextlib.suppress(UnavailableError):
                await self._service.queue.work(self._handle, self._config.job_slots)
            await asyncio.sleep(1)

    async def sweep(self) -> None:
        """Queue the jobs that a stopping worker let go, or whose submitter died midway."""
        while True:
            with contextlib.suppress(UnavailableError):
                if waiting := await self._store.ids(only_open=True):
                    await self._service.queue.put(waiting)
            await asyncio.sleep(_SWEEP_SECONDS)

    async def stop(self) -> None:
        self._stopping = True
        while self._in_hand:
            await asyncio.sleep(0.02)

    async def _handle(self, job_id: str) -> None:
        self._in_hand += 1
        try:
            while not self._stopping and (attempt := await self._store.start(job_id)):
                if not await self._attempt(job_id, attempt):
                    break
        finally:
            self._in_hand -= 1

    async def _attempt(self, job_id: str, attempt: int) -> bool:
        """Returns whether the fit's process died, so that it should be tried again."""
        record = (await self._store.records([job_id])).get(job_id, {})
        if (packed := await self._store.file(job_id, "input")) is None:
            return False
        if int(record["lives"]) > LIVES:
            how = record.get("death") or "its worker died"
            outcome: Any = f"the job was given up after {LIVES} attempts: each time, {how}"
        else:
            async with _fitting(packed) as (process, pipe):
                outcome = await self._watch(job_id, attempt, process, pipe)
        match outcome:
            case int():
                name = f"was killed by {signal.Signals(-outcome).name}" if outcome < 0 else "exited"
                await self._store.note(job_id, attempt, "death", f"its process {name}")
                return True
            case str():
                ended = await self._insist(lambda: self._store.fail(job_id, attempt, outcome))
                metrics.JOBS.labels(record["kind"], "failed").inc(ended)
            case (ok, files):
                ended = await self._insist(lambda: self._store.succeed(job_id, attempt, ok, files))
                metrics.JOBS.labels(record["kind"], "succeeded").inc(ended)
            case None if self._stopping:
                await self._store.release(job_id, attempt)
        await self._store.trim(self._config.jobs_kept)
        return False

    async def _watch(
        self, job_id: str, attempt: int, process: BaseProcess, pipe: Connection
    ) -> Any:
        """The fit's last message; its exit code if it died; or None if it is no longer wanted."""
        started, shown, share, due = time.monotonic(), 0.0, 0.0, 0.0
        while not self._stopping:
            if reason := self._past_a_limit(process, time.monotonic() - started):
                return reason
            try:
                message = await asyncio.to_thread(_receive, pipe)
            except (EOFError, OSError):
                await asyncio.to_thread(process.join)
                return process.exitcode
            if isinstance(message, str | tuple):
                return message
            share = message or share
            if time.monotonic() > due:
                news = ("progress", f"{share:.2f}") if share > shown + 0.01 else ()
                with contextlib.suppress(UnavailableError):  # the fit goes on while Redis is away
                    if not await self._store.note(job_id, attempt, *news):
                        return None
                    shown = share if news else shown
                due = time.monotonic() + _LOOK_SECONDS
        return None

    def _past_a_limit(self, process: BaseProcess, seconds: float) -> str | None:
        config = self._config
        if seconds > config.job_seconds:
            return f"the fit took more than {config.job_seconds:g} seconds, which is job_seconds"
        with contextlib.suppress(psutil.Error):  # it has just ended
            if psutil.Process(process.pid).memory_info().rss > config.job_memory:
                return f"the fit took more than {config.job_memory:,} bytes, which is job_memory"
        return None

    async def _insist(self, store: Callable[[], Awaitable[bool]]) -> bool:
        while not self._stopping:
            with contextlib.suppress(UnavailableError):
                return await store()
            await asyncio.sleep(1)
        return await store()


def _receive(pipe: Connection) -> Any:
    return pipe.recv() if pipe.poll(_LOOK_SECONDS) else None


@contextlib.asynccontextmanager
async def _fitting(packed: bytes) -> AsyncIterator[tuple[BaseProcess, Connection]]:
    ours, theirs = _PROCESSES.Pipe(duplex=False)
    process = _PROCESSES.Process(target=child.main, args=(packed, theirs), daemon=True)
    with ours:
        with theirs:
            await asyncio.to_thread(process.start)
        try:
            yield process, ours
        finally:
            process.kill()
            await asyncio.to_thread(process.join)
