"""Gathers concurrent writes into rounds, and commits each round with one call to Redis."""

import asyncio
import logging
import random
import time
from collections import OrderedDict, deque
from dataclasses import dataclass

from service import metrics
from service.config import Config
from service.errors import ConflictError, InvalidError, ServiceError, UnavailableError
from service.feed import Feed
from service.ingest.live import LiveStream
from service.ingest.parts import Part, Receipt
from service.kernels import ensure_compiled
from service.quota import StreamQuota
from service.store.edits import Edit
from service.store.streams import TURN_SECONDS, StreamStore, new_token
from service.stream_config import config_for_new, read_config
from service.watch import ScoreWatch

log = logging.getLogger(__name__)

_ROUNDS_AT_ONCE = 2  # one is computed while the other waits for Redis; more makes smaller batches
_HEAVY_ROUNDS_AT_ONCE = 2
_ROUND_STREAMS = 500  # bounds how long a round holds the event loop, and Redis
_ROUND_POINTS = 20_000  # likewise. A stream with more gets a round of its own, in a thread
_SMALL_REQUEST = 32  # streams. Such requests go ahead of larger ones, for half of each round
_PATIENCE_SECONDS = 15.0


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


_Queue = list[tuple[Part, _Ticket]]


def _cost(part: Part) -> int:
    """A part's share of the queue, in points. Even an empty one takes memory."""
    return len(part.rows) + 16


class Writer:
    """This process's writes. Each stream's are applied in the order that they were submitted."""

    def __init__(
        self, store: StreamStore, feed: Feed, watch: ScoreWatch, quota: StreamQuota, config: Config
    ) -> None:
        self._store, self._feed, self._watch, self._config = store, feed, watch, config
        self._quota = quota
        self._token = new_token()
        self._cache: OrderedDict[str, LiveStream] = OrderedDict()
        self._waiting: dict[str, _Queue] = {}
        # Waiting streams that are not busy stand in one of these lines.
        self._small: deque[str] = deque()
        self._bulk: deque[str] = deque()
        self._heavy: deque[str] = deque()
        self._busy: set[str] = set()
        self._rounds = {False: 0, True: 0}  # how many are running, by whether they are heavy
        self._tasks: set[asyncio.Task[None]] = set()
        self._queued_points = 0
        self._dispatch_due = False

    def submit(self, parts: list[Part], lane: Lane | None = None) -> asyncio.Future[None]:
        """Queue parts. When the future is done, each has a result that the store has confirmed."""
        points = sum(map(_cost, parts))
        if self._queued_points and self._queued_points + points > self._config.max_queued_points:
            raise UnavailableError("the service is overloaded: too many points are queued")
        self._queued_points += points
        loop = asyncio.get_running_loop()
        ticket = _Ticket(loop.create_future(), len(parts), lane or Lane())
        line = self._small if len(parts) <= _SMALL_REQUEST else self._bulk
        for part in parts:
            if part.stream not in self._waiting and part.stream not in self._busy:
                line.append(part.stream)
            self._waiting.setdefault(part.stream, []).append((part, ticket))
        if not parts:
            ticket.done.set_result(None)
        if not self._dispatch_due:
            self._dispatch_due = True
            loop.call_soon(self._dispatch)
        return ticket.done

    async def drain(self) -> None:
        """Wait until nothing is queued."""
        while self._waiting or self._busy:
            await asyncio.sleep(0.01)

    def _dispatch(self) -> None:
        self._dispatch_due = False
        while (self._small or self._bulk) and self._rounds[False] < _ROUNDS_AT_ONCE:
            light: dict[str, _Queue] = {}
            total = 0
            while len(light) < _ROUND_STREAMS and total < _ROUND_POINTS:
                line = self._bulk if len(light) % 2 else self._small
                if not (line := line or self._small or self._bulk):
                    break
                queue = self._waiting[name := line.popleft()]
                if (points := sum(len(part.rows) for part, _ in queue)) > _ROUND_POINTS:
                    self._heavy.append(name)
                else:
                    light[name] = queue
                    total += points
            if light:
                self._start(light, heavy=False)
        while self._heavy and self._rounds[True] < _HEAVY_ROUNDS_AT_ONCE:
            name = self._heavy.popleft()
            self._start({name: self._waiting[name]}, heavy=True)

    def _start(self, queues: dict[str, _Queue], heavy: bool) -> None:
        for name, queue in queues.items():
            del self._waiting[name]
            if dropped := [entry for entry in queue if entry[1].lane.broken]:
                queue[:] = [entry for entry in queue if not entry[1].lane.broken]
                self._settle(dropped, UnavailableError("an earlier message was not stored"))
        self._busy.update(queues)
        self._rounds[heavy] += 1
        task = asyncio.create_task(self._round(queues, heavy))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _round(self, queues: dict[str, _Queue], heavy: bool) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        attempt = 0
        while queues:
            try:
                if time.monotonic() > deadline:
                    raise UnavailableError("other writers are keeping this stream busy")
                if attempt > 2:
                    await asyncio.sleep(random.uniform(0, min(0.001 * attempt, 0.02)))
                await self._try(queues, heavy, contended=attempt > 1)
            except Exception as error:
                self._fail(queues, list(queues), error)
            # Streams that lost a race go on without their round's place, and hold up no others.
            self._rounds[heavy] -= not attempt
            attempt += 1
            self._dispatch()

    async def _try(self, queues: dict[str, _Queue], heavy: bool, contended: bool) -> None:
        """One attempt. Streams that are done with are taken out of `queues`."""
        streams = await self._fetch(queues, contended)
        now, edits = time.time(), []
        for name, stream in streams.items():
            parts = [part for part, _ in queues[name]]
            try:
                if (earliest := stream.reaches_back_to(parts)) is not None:
                    found = await self._store.rows(name, earliest=earliest)
                    stream.sealed_rows = found[1] if found else None
                if heavy:
                    edits.append(await asyncio.to_thread(stream.apply, parts, now))
                else:
                    edits.append(stream.apply(parts, now))
            except Exception as error:
                self._fail(queues, [name], error)
        applied: list[Edit] = []
        for edit, verdict in zip(edits, await self._store.commit(edits, self._token), strict=True):
            if verdict is True:
                applied.append(edit)
            elif isinstance(verdict, UnavailableError):
                self._fail(queues, [edit.keys.name], verdict)
            elif verdict:
                for part, _ in queues[edit.keys.name]:
                    if receipt := verdict.get(part.options.receipt_id):
                        part.earlier = Receipt.unpack(receipt)
        if shards := {edit.keys.shard for edit in applied if edit.published}:
            await self._feed.relay(shards)
        for edit in applied:
            name = edit.keys.name
            self._remember(name, streams[name])
            self._watch.wake(name)
            if edit.published:
                metrics.count_changes(edit.published)
            self._release(name, queues)

    async def _fetch(self, queues: dict[str, _Queue], contended: bool) -> dict[str, LiveStream]:
        """Take streams out of the cache, where only committed ones belong, or load them."""
        streams = {name: self._cache.pop(name) for name in queues if name in self._cache}
        absent = [name for name in queues if name not in streams]
        loaded = await self._store.load(absent, self._token, TURN_SECONDS * contended)
        room = await self._quota.take(loaded.count(None))
        for name, stored in zip(absent, loaded, strict=True):
            try:
                if isinstance(stored, UnavailableError):
                    raise stored
                if stored:
                    await ensure_compiled(read_config(stored.config).model)
                    streams[name] = LiveStream.load(name, stored)
                elif (room := room - 1) >= 0:
                    labels = next((part.labels for part, _ in queues[name]), None) or {}
                    config = config_for_new(self._config.templates, name, labels)
                    await ensure_compiled(config.model)
                    streams[name] = LiveStream.new(name, config)
                else:
                    raise self._quota.refusal()
            except (ConflictError, InvalidError) as refusal:
                for part, _ in queues[name]:
                    part.result = refusal
                self._release(name, queues)
            except Exception as error:
                self._fail(queues, [name], error)
        return streams

    def _remember(self, name: str, stream: LiveStream) -> None:
        if stream.head.commits:
            self._cache[name] = stream
            if len(self._cache) > self._config.cached_streams:
                self._cache.popitem(last=False)

    def _fail(self, queues: dict[str, _Queue], names: list[str], error: Exception) -> None:
        if not isinstance(error, ServiceError):
            log.error("a write failed", exc_info=error)
            error = ServiceError("the write failed; the server's log has the cause")
        for name in names:
            self._release(name, queues, error)

    def _release(
        self, name: str, queues: dict[str, _Queue], error: Exception | None = None
    ) -> None:
        self._settle(queues.pop(name), error)
        self._busy.discard(name)
        if name in self._waiting:
            self._small.append(name)

    def _settle(self, queue: _Queue, error: Exception | None = None) -> None:
        for part, ticket in queue:
            self._queued_points -= _cost(part)
            ticket.left -= 1
            ticket.lane.broken |= error is not None
            if ticket.done.done():  # failed already, or its client has gone
                continue
            if error:
                ticket.done.set_exception(error)
            elif not ticket.left:
                ticket.done.set_result(None)
