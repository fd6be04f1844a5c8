"""`switchpoint send`."""

from pathlib import Path

from service.cli import terminal
from service.cli.flags import FOUND, NO_SERVICE, Columns, Remote, Source


def send(
    file: Source = Path("-"),
    /,
    *,
    stream: str | None = None,
    backfill: bool = False,
    resume: bool = False,
    columns: Columns = FOUND,
    where: Remote = NO_SERVICE,
) -> int:
    """Load a file into a running service, or follow a pipe, and print the changes that it finds.

    Parameters
    ----------
    file
        CSV, TSV, JSON Lines, Parquet or xlsx; or - for standard input.
    stream
        The stream's name, or with several series, a prefix for theirs. Left out, the column's.
    backfill
        This is history, so make none of its changes an alert.
    resume
        Pass over rows that are older than the stream's newest point.
    """
    from service.cli import pipe
    from service.cli.sending import Sender

    piped = str(file) == "-"
    client = where.client(patience=float("inf") if piped else 120)
    sender = Sender(
        client, columns.options(), stream, None if piped else file.stem, backfill, resume
    )
    try:
        if piped:
            sender.follow(pipe.batches())
        else:
            sender.load(terminal.read(file))
    finally:
        if summary := sender.summary():
            terminal.say(summary)
    return 2 if sender.refused else 0
