"""Standard input in batches of whole lines, each as soon as it has come."""

import os
import select
import sys
import time
from collections.abc import Iterator

_QUIET_SECONDS, _LONGEST_SECONDS = 0.25, 2.0


def batches() -> Iterator[bytes]:
    """A file that comes without a pause is one batch, and so is anything that is not plain text."""
    source, held, whole = sys.stdin.fileno(), bytearray(), False
    while True:
        select.select([source], [], [])
        deadline = time.monotonic() + _LONGEST_SECONDS
        while whole or (
            time.monotonic() < deadline and select.select([source], [], [], _QUIET_SECONDS)[0]
        ):
            if not (more := os.read(source, 1 << 20)):
                yield from filter(None, [bytes(held)])
                return
            held += more
            whole = whole or b"\0" in held[:4096]
        if end := held.rfind(b"\n") + 1:
            yield bytes(held[:end])
            del held[:end]
