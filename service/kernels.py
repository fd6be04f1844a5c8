"""Compiling a model without stalling the event loop or puzzling a user."""

import asyncio
import sys
import threading
from typing import get_args

from detector import Settings, compile_model

_ready: set[str] = set()


def compile_with_notice(model: str) -> None:
    """Compile a model if need be, and tell someone at a terminal why nothing is happening."""
    text = "Compiling the model. This happens only once."
    timer = threading.Timer(2.0, print, [text], {"file": sys.stderr})
    if sys.stderr.isatty():
        timer.start()
    try:
        compile_model(model)
    finally:
        timer.cancel()


async def ensure_compiled(model: str) -> None:
    """Return once using the model cannot start the compiler."""
    if model not in _ready:
        await asyncio.to_thread(compile_model, model)
        _ready.add(model)


if __name__ == "__main__":  # compile everything ahead of time, as an image's build does
    from detector import fits

    for name in get_args(Settings.model_fields["model"].annotation):
        compile_model(name)
    fits.warm_up()
