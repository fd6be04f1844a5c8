"""Posting a file's series to a service, in requests that are safe to repeat."""

from collections import Counter
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any
from urllib.parse import quote

import numpy as np

from service.cli import terminal
from service.cli.client import Client
from service.errors import EmptyError, InvalidError
from service.files.roles import VALUE_NAME
from service.files.series import Layout, ManyOptions, Series
from service.files.table import read_table
from service.stream_config import DISCRETE_MODELS, check_name
from service.text import printable

_AT_ONCE = 50_000  # points
_CONTEXT_ROWS = 100


class Sender:
    """`stream` is the name that the user gave, and `fallback` stands in for a column with none."""

    def __init__(
        self,
        client: Client,
        options: ManyOptions,
        stream: str | None,
        fallback: str | None,
        backfill: bool,
        resume: bool,
    ) -> None:
        self._client, self._options, self._stream, self._fallback = (
            client,
            options,
            stream,
            fallback,
        )
        self._backfill, self._resume = backfill, resume
        self._streams: dict[str, dict[str, Any]] = {}
        self._counts: Counter[str] = Counter()
        self._context: tuple[bytes, int, str] | None = None  # first lines, their rows, delimiter
        self.refused = 0  # lines of a pipe
        known = (
            client.call("GET", _path(stream), allow=404)
            if stream
            else client.call("GET", "/v1/streams", limit=1)
        )
        self._as_text = bool(known.get("config", {}).get("levels"))

    def summary(self) -> str:
        """What has been done so far."""
        counts, names = self._counts, list(self._streams)
        if not counts.total():
            return ""
        where = repr(names[0]) if len(names) == 1 else f"{len(names):,} streams"
        more = [
            f", {counts[key]:,} {key}" for key in ("there already", "passed over") if counts[key]
        ]
        return f"{counts['sent']:,} points sent to {where}{''.join(more)}"

    def load(self, data: bytes) -> None:
        """Send a whole file. Nothing is sent unless all of it can be read."""
        named = self._read(data)
        with terminal.progress("Sending") as progress:
            total, done = sum(len(series.rows) for _, series in named), 0

            def advance(points: int) -> None:
                nonlocal done
                progress((done := done + points) / total)

            for name, series in named:
                self._post(name, series, series.times is None, advance)

    def follow(self, batches: Iterable[bytes]) -> None:
        """Send lines as they come. After the first, a bad one is reported and the rest go on."""
        waiting = b""
        for batch in batches:
            if self._context:
                self._send_lines(batch.splitlines(keepends=True))
                continue
            try:
                self.load(waiting := waiting + batch)
            except EmptyError:  # only the header has come
                continue
        if not self._context:
            self.load(waiting)

    def _send_lines(self, lines: list[bytes]) -> None:
        named = []
        try:
            named = self._read(b"".join(lines))
        except EmptyError:
            pass
        except InvalidError as error:
            if len(lines) == 1:
                self._refuse(f"{lines[0].decode(errors='replace').strip()!r:.80}: {error}")
            else:
                self._send_lines(lines[: len(lines) // 2])
                self._send_lines(lines[len(lines) // 2 :])
        for name, series in named:
            try:
                self._post(name, series, True, lambda _: None)
            except InvalidError as error:
                self._refuse(f"{len(series.rows)} of the last lines: {error}")

    def _refuse(self, reason: str) -> None:
        self.refused += 1
        terminal.say(f"not sent: {reason}")

    def _read(self, data: bytes) -> list[tuple[str, Series]]:
        """A pipe's later lines are read after its first, so that they are taken in the same way."""
        context, known, delimiter = self._context or (b"", 0, "")
        table = read_table(context + data, self._options.sheet, None, delimiter)
        layout = Layout.of(table, self._options, self._as_text)
        several = len(layout.values) > 1 or bool(layout.groups)
        found = [own.from_row(known) for own in layout.series(self._options, self._as_text)]
        if self._resume and not layout.time:
            raise InvalidError("--resume needs times, to tell which rows have been sent")
        if self._context is None:
            for remark in layout.remarks():
                terminal.say(remark)
            lines = table.columns[0].lines[:_CONTEXT_ROWS]
            context = b"".join(data.splitlines(keepends=True)[: lines[-1]])
            self._context = context, len(lines), table.delimiter
            time = layout.time.name if layout.time else "none"
            pinned = {"value": ",".join(column.name for column in layout.values)}
            pinned |= {"group_by": self._options.group_by or "none"}
            # A date that is joined to a clock time must be found again.
            joined = layout.time and len(layout.time.cells[0]) > 10 and " " in layout.time.cells[0]
            self._options = self._options.model_copy(
                update=pinned | ({} if joined else {"time": time})
            )
        return [(check_name(self._name(own, several)), own) for own in found if own.rows]

    def _name(self, series: Series, several: bool) -> str:
        if several:
            return (self._stream or "") + series.name
        nameless = series.name.isdecimal() or VALUE_NAME.fullmatch(series.name)
        if name := self._stream or (self._fallback if nameless else series.name):
            return name
        raise InvalidError("name the stream, with --stream")

    def _post(self, name: str, series: Series, keyed: bool, advance: Callable[[int], None]) -> None:
        """Points with times need no key, and without one a file can be sent twice."""
        call, path = self._client.call, f"{_path(name)}/observations"
        if name not in self._streams:
            call("POST", path, {"values": []})  # which creates it, from any template
            self._streams[name] = call("GET", _path(name))
        values, times, _ = series.in_order(self._streams[name]["config"]["timezone"])
        start = 0
        if self._resume and times is not None and (newest := self._streams[name]["last_timestamp"]):
            # The service matches up ties at the newest time; categories' only in a plain resend.
            start = int(times.searchsorted(datetime.fromisoformat(newest).timestamp()))
            start -= bool(start and self._streams[name]["config"]["model"] in DISCRETE_MODELS)
            self._counts["passed over"] += start
        while start < len(values):
            stop = min(start + _AT_ONCE, len(values))
            body = {"values": values[start:stop]}
            if times is not None:
                stop = int(np.searchsorted(times, times[stop - 1], "right"))  # ties stay together
                body = {"values": values[start:stop], "timestamps": times[start:stop]}
            reply = call(
                "POST", path, body, allow=409, keyed=keyed, backfill=self._backfill, scores=False
            )
            if "detail" in reply:
                hint = ". --resume passes over such rows" * ("is late" in reply["detail"])
                raise InvalidError(f"{name}: {reply['detail']}{hint}")
            self._counts.update({"sent": reply["accepted"], "there already": reply["duplicates"]})
            for change in reply["changes"]:
                print(printable(change["summary"]), flush=True)
            advance(stop - start)
            start = stop


def _path(name: str) -> str:
    return f"/v1/streams/{quote(name, safe='')}"
