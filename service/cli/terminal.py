"""What commands read from, write to and show, with errors of one line."""

import contextlib
import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from service.errors import InvalidError
from service.text import printable


def read(file: Path) -> bytes:
    """A file, or standard input for -."""
    if str(file) == "-" and sys.stdin.isatty():
        raise InvalidError("nothing is piped in: give a file, or pipe one")
    try:
        return sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes()
    except OSError as error:
        raise InvalidError(f"cannot read {file}: {error.strerror}") from None


def write(file: Path, data: bytes) -> None:
    """Write a file, or standard output for -."""
    if str(file) == "-":
        sys.stdout.buffer.write(data)
        return
    try:
        file.write_bytes(data)
    except OSError as error:
        raise InvalidError(f"cannot write {file}: {error.strerror}") from None


def say(text: str) -> None:
    """Tell the user something, in one line that is not part of the output."""
    print(f"switchpoint: {printable(text)}", file=sys.stderr, flush=True)


def listed(text: str | None) -> list[str] | None:
    """A flag's items, which have commas between them."""
    return None if text is None else [item.strip() for item in text.split(",") if item.strip()]


def json_object(flag: str, text: str | None) -> dict[str, Any] | None:
    """A flag that holds JSON."""
    try:
        found = None if text is None else json.loads(text)
    except ValueError as error:
        raise InvalidError(f"{flag} is not JSON: {error}") from None
    if not isinstance(found, dict | None):
        raise InvalidError(f"{flag} must be a JSON object, in braces")
    return found


@contextlib.contextmanager
def progress(what: str) -> Iterator[Callable[[float], None]]:
    """A function to call with the share that is done. A terminal shows it as a bar."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(
        console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task = bar.add_task(what, total=None)
        yield lambda share: bar.update(task, completed=share, total=1)
