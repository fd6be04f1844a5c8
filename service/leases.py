"""Work that one process at a time does for the whole installation."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable, Coroutine

from service.errors import UnavailableError
from service.store.progress import ProgressStore
from service.store.streams import new_token

log = logging.getLogger(__name__)

_SECONDS = 9.0  # how long the work stops for when its process is killed


async def as_sole_holder(
    store: ProgressStore, name: str, work: Callable[[], Coroutine[None, None, None]]
) -> None:
    """For ever, do some work whenever this process holds its lease."""
    token, task, held_until = new_token(), None, 0.0
    try:
        while True:
            with contextlib.suppress(UnavailableError):
                asked = time.monotonic()
                held_until = asked + _SECONDS * await store.lease(name, token, _SECONDS)
            if task and task.done():
                log.error(
                    "the work of %s failed, and starts again", name, exc_info=task.exception()
                )
                task = None
            if time.monotonic() < held_until:
                task = task or asyncio.create_task(work())
            elif task:
                task.cancel()
                task = None
            await asyncio.sleep(_SECONDS / 6)
    finally:
        if task:
            task.cancel()
            # In a task of its own, since this one is being cancelled.
            leaving = asyncio.create_task(store.lease(name, token, 0))
            await asyncio.gather(task, leaving, return_exceptions=True)
