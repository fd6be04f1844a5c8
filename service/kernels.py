"""Compiles a model, or loads its cached code, away from the event loop."""

import asyncio

from detector import compile_model

_ready: set[str] = set()


async def ensure_compiled(model: str) -> None:
    """Return once using the model cannot start the compiler."""
    if model not in _ready:
        await asyncio.to_thread(compile_model, model)
        _ready.add(model)
