"""Decides which waiting writes go together, so that no request holds up a smaller one."""

import asyncio
from collections import deque
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field

from service.errors import UnavailableError
from service.ingest.parts import Part

_ROUNDS_AT_ONCE = 2  # of each size: one computes while one waits for Redis. More makes them smaller
_ROUND_STREAMS = 500  # bounds how long a round holds Redis
_ROUND_POINTS = 20_000  # and the event loop. A stream with more gets its own round, in a thread
_SMALL_REQUEST = 32  # streams


@dataclass(slots=True)
class Lane:
    """Writes that must keep their order, such as one socket's: if one fails, so do the rest."""

    broken: bool = False


@dataclass(slots=True)
class _Ticket:
    """One request's wait for its parts."""

    done: asyncio.Future[None]
    left: int
    lane: Lane


@dataclass(slots=True)
class _Line:
    """Streams that are waiting and not busy, and how many rounds are running for their like."""

    names: deque[str] = field(default_factory=deque)
    rounds: int = 0


@dataclass(slots=True)
class Round:
    """Some streams' parts, which are committed together. A stream leaves when it is finished."""

    parts: dict[str, list[Part]]
    heavy: bool
    line: _Line | None  # where it holds a place


def _cost(part: Part) -> int:
    """A part's share of the queue, in points. Even an empty one takes memory."""
    return len(part.rows) + 16


class Scheduler:
    """A stream is in one round at a time, so its parts are applied in the order that they came."""

    def __init__(
        self, run: Callable[[Round], Coroutine[None, None, None]], most_points: int
    ) -> None:
        self._run, self._most_points = run, most_points
        self._waiting: dict[str, list[tuple[Part, _Ticket]]] = {}
        self._busy: dict[str, list[tuple[Part, _Ticket]]] = {}
        self._small, self._bulk, self._heavy = _Line(), _Line(), _Line()
        self._tasks: set[asyncio.Task[None]] = set()
        self._points = 0
        self._dispatch_due = False

    def submit(self, parts: list[Part], lane: Lane | None = None) -> asyncio.Future[None]:
        """Queue parts. When the future is done, each has a result that the store has confirmed."""
        points = sum(map(_cost, parts))
        if self._points and self._points + points > self._most_points:
            raise UnavailableError("the service is overloaded: too many points are queued")
        self._points += points
        ticket = _Ticket(asyncio.get_running_loop().create_future(), len(parts), lane or Lane())
        line = self._small if len(parts) <= _SMALL_REQUEST else self._bulk
        for part in parts:
            if part.stream not in self._waiting and part.stream not in self._busy:
                line.names.append(part.stream)
            self._waiting.setdefault(part.stream, []).append((part, ticket))
        if not parts:
            ticket.done.set_result(None)
        self._dispatch_soon()
        return ticket.done

    def finish(self, round_: Round, name: str, error: Exception | None = None) -> None:
        """Answer a stream's parts, and let its next ones through."""
        del round_.parts[name]
        self._settle(self._busy.pop(name), error)
        if queue := self._waiting.get(name):
            small = queue[0][1].left <= _SMALL_REQUEST
            (self._small if small else self._bulk).names.append(name)
            self._dispatch_soon()

    def give_up_place(self, round_: Round) -> None:
        """Let another round start. Streams that lost a race go on without holding up others."""
        if round_.line:
            round_.line.rounds -= 1
            round_.line = None
            self._dispatch()

    async def drain(self) -> None:
        """Wait until nothing is queued."""
        while self._waiting or self._busy:
            await asyncio.sleep(0.01)

    def _dispatch_soon(self) -> None:
        if not self._dispatch_due:
            self._dispatch_due = True
            asyncio.get_running_loop().call_soon(self._dispatch)

    def _dispatch(self) -> None:
        self._dispatch_due = False
        for line in (self._small, self._bulk, self._heavy):
            while line.names and line.rounds < _ROUNDS_AT_ONCE:
                names = [line.names.popleft()] if line is self._heavy else self._next_of(line)
                if names:
                    self._start(names, line)

    def _next_of(self, line: _Line) -> list[str]:
        names: list[str] = []
        total = 0
        while line.names and len(names) < _ROUND_STREAMS and total < _ROUND_POINTS:
            name = line.names.popleft()
            points = sum(len(part.rows) for part, _ in self._waiting[name])
            if points > _ROUND_POINTS:
                self._heavy.names.append(name)
            else:
                names.append(name)
                total += points
        return names

    def _start(self, names: list[str], line: _Line) -> None:
        for name in names:
            queue = self._waiting.pop(name)
            self._busy[name] = [entry for entry in queue if not entry[1].lane.broken]
            if len(self._busy[name]) < len(queue):
                dropped = [entry for entry in queue if entry[1].lane.broken]
                self._settle(dropped, UnavailableError("an earlier message was not stored"))
        parts = {name: [part for part, _ in self._busy[name]] for name in names}
        line.rounds += 1
        task = asyncio.create_task(self._run(Round(parts, line is self._heavy, line)))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _settle(self, queue: list[tuple[Part, _Ticket]], error: Exception | None) -> None:
        for part, ticket in queue:
            self._points -= _cost(part)
            ticket.left -= 1
            ticket.lane.broken |= error is not None
            if ticket.done.done():  # failed already, or its client has gone
                continue
            if error:
                ticket.done.set_exception(error)
            elif not ticket.left:
                ticket.done.set_result(None)
