"""Decides which waiting writes go together, so that no request holds up a smaller one."""

import asyncio
from collections import deque
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field

from service.errors import UnavailableError
from service.ingest.parts import Part

_ROUNDS_AT_ONCE = 2  # of each size: one computes while one waits for Redis. More makes them smaller
_BULK_ROUNDS_AT_ONCE = 4  # those are full anyway, and more of them cover a slow sync to disk
_ROUND_STREAMS = 250  # bounds how long a round holds Redis
_ROUND_POINTS = 20_000  # and the event loop. A stream with more gets its own round, in a thread
_SMALL_REQUEST = 32  # streams
_PART_COST = 16  # in points: even an empty part takes memory


@dataclass(slots=True)
class Lane:
    """Writes that must keep their order, such as one socket's: if one fails, so do the rest."""

    broken: bool = False


@dataclass(slots=True)
class _Ticket:
    """One request's wait for its parts."""

    done: asyncio.Future[None]
    left: int  # parts
    cost: int  # its share of the queue, in points
    lane: Lane


@dataclass(slots=True)
class _Line:
    """Streams that are waiting and not busy, and how many rounds are running for their like."""

    most_rounds: int = _ROUNDS_AT_ONCE
    names: deque[str] = field(default_factory=deque)
    rounds: int = 0


@dataclass(slots=True)
class Round:
    """Some streams' parts, which are committed together. A stream leaves when it is finished."""

    parts: dict[str, list[Part]]
    heavy: bool
    line: _Line | None  # where it holds a place


class Scheduler:
    """A stream is in one round at a time, so its parts are applied in the order that they came."""

    def __init__(
        self, run: Callable[[Round], Coroutine[None, None, None]], most_points: int
    ) -> None:
        self._run, self._most_points = run, most_points
        self._waiting: dict[str, list[Part]] = {}
        self._busy: set[str] = set()
        self._small, self._bulk, self._heavy = _Line(), _Line(_BULK_ROUNDS_AT_ONCE), _Line()
        self._tasks: set[asyncio.Task[None]] = set()
        self._points = 0
        self._dispatch_due = False

    def submit(self, parts: list[Part], lane: Lane | None = None) -> asyncio.Future[None]:
        """Queue parts. When the future is done, each has a result that the store has confirmed."""
        cost = sum([len(part.rows) for part in parts]) + _PART_COST * len(parts)
        if self._points and self._points + cost > self._most_points:
            raise UnavailableError("the service is overloaded: too many points are queued")
        self._points += cost
        done = asyncio.get_running_loop().create_future()
        ticket, waiting = _Ticket(done, len(parts), cost, lane or Lane()), self._waiting
        line = self._small if len(parts) <= _SMALL_REQUEST else self._bulk
        for part in parts:
            part.ticket, name = ticket, part.stream
            if name in waiting:
                waiting[name].append(part)
                continue
            waiting[name] = [part]
            if name not in self._busy:
                line.names.append(name)
        if not parts:
            done.set_result(None)
        self._dispatch_soon()
        return done

    def finish(self, round_: Round, names: list[str], error: Exception | None = None) -> None:
        """Answer some streams' parts, and let their next ones through."""
        self._settle([part for name in names for part in round_.parts.pop(name)], error)
        self._busy.difference_update(names)
        for name in names:
            if queue := self._waiting.get(name):
                small = queue[0].ticket.left <= _SMALL_REQUEST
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
            while line.names and line.rounds < line.most_rounds:
                if parts := self._next_of(line):
                    self._start(parts, line)

    def _next_of(self, line: _Line) -> dict[str, list[Part]]:
        taken: dict[str, list[Part]] = {}
        total, names, waiting = 0, line.names, self._waiting
        while names and len(taken) < _ROUND_STREAMS and total < _ROUND_POINTS:
            points, dropped = 0, False
            for part in (queue := waiting[name := names.popleft()]):
                points, dropped = points + len(part.rows), dropped or part.ticket.lane.broken
            if points > _ROUND_POINTS and line is not self._heavy:
                self._heavy.names.append(name)
                continue
            del waiting[name]
            taken[name], total = self._unbroken(queue) if dropped else queue, total + points
        return taken

    def _unbroken(self, queue: list[Part]) -> list[Part]:
        dropped = [part for part in queue if part.ticket.lane.broken]
        self._settle(dropped, UnavailableError("an earlier message was not stored"))
        return [part for part in queue if not part.ticket.lane.broken]

    def _start(self, parts: dict[str, list[Part]], line: _Line) -> None:
        self._busy.update(parts)
        line.rounds += 1
        task = asyncio.create_task(self._run(Round(parts, line is self._heavy, line)))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _settle(self, parts: list[Part], error: Exception | None) -> None:
        for part in parts:
            ticket: _Ticket = part.ticket
            ticket.left -= 1
            if error:
                ticket.lane.broken = True
                if not ticket.done.done():  # or it has failed already, or its client has gone
                    ticket.done.set_exception(error)
            if not ticket.left:
                self._points -= ticket.cost
                if not ticket.done.done():
                    ticket.done.set_result(None)
