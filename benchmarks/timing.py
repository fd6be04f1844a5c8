"""How long work takes."""

import asyncio
import time
from collections.abc import Callable

import uvloop


def seconds(work: Callable[[], object]) -> float:
    """In one run. A coroutine that the work returns is run too."""
    started = time.perf_counter()
    if asyncio.iscoroutine(found := work()):
        uvloop.run(found)
    return time.perf_counter() - started


def best_seconds(work: Callable[[], object]) -> float:
    """In the best of five runs, so that the first can pay for any compiling."""
    return min(seconds(work) for _ in range(5))
