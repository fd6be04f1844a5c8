"""Compiling a model without stalling the event loop or puzzling a user."""

import asyncio
import contextlib
import sys
import threading
from collections.abc import Iterator
from typing import get_args

from detector import Settings, compile_model

_ready: set[str] = set()


@contextlib.contextmanager
def notice_if_slow() -> Iterator[None]:
    """Tell someone at a terminal why nothing is happening, if the block has to compile."""
    text = "Compiling the model. This happens once, and takes up to half a minute."
    timer = threading.Timer(2.0, print, [text], {"file": sys.stderr})
    if sys.stderr.isatty():
        timer.start()
    try:
        yield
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
