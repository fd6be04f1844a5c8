"""How long work takes, and tables of that."""

import asyncio
import time
from collections.abc import Callable, Iterable

import uvloop


def seconds(work: Callable[[], object]) -> float:
    """In one run. A coroutine that the work returns is run too."""
    started = time.perf_counter()
    if asyncio.iscoroutine(found := work()):
        uvloop.run(found)
    return time.perf_counter() - started


def best_seconds(work: Callable[[], object], runs: int = 5) -> float:
    """In the best of several runs, so that the first can pay for any compiling."""
    return min(seconds(work) for _ in range(runs))


def print_table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> None:
    """As Markdown, a row at a time."""
    print(f"\n| {' | '.join(header)} |\n|---{'|--:' * (len(header) - 1)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
