"""Applies rounds of writes to their streams, and commits each round with one call to Redis."""

import asyncio
import logging
import random
import time

from service import metrics
from service.config import Config
from service.errors import ConflictError, InvalidError, ServiceError, UnavailableError
from service.feed import Feed
from service.ingest import applying
from service.ingest.cache import StreamCache
from service.ingest.live import LiveStream, revive
from service.ingest.parts import Receipt
from service.ingest.scheduler import Round, Scheduler
from service.kernels import ensure_compiled
from service.quota import StreamQuota
from service.store.edits import Edit
from service.store.streams import TURN_SECONDS, StreamStore, new_token
from service.stream_config import config_for_new
from service.watch import ScoreWatch

log = logging.getLogger(__name__)

_PATIENCE_SECONDS = 15.0
_YIELD_EVERY = 64  # streams that are worked on before other requests get the event loop


class Writer:
    """This process's writes. They are submitted to its `queue`."""

    def __init__(
        self, store: StreamStore, feed: Feed, watch: ScoreWatch, quota: StreamQuota, config: Config
    ) -> None:
        self.queue = Scheduler(self._run, config.max_queued_points)
        self._store, self._feed, self._watch = store, feed, watch
        self._quota, self._config = quota, config
        self._token = new_token()
        self.cache = StreamCache(config.cached_streams)

    async def _run(self, round_: Round) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        attempt = 0
        while round_.parts:
            try:
                if time.monotonic() > deadline:
                    raise UnavailableError("other writers are keeping this stream busy")
                if attempt > 2:
                    await asyncio.sleep(random.uniform(0, min(0.001 * attempt, 0.02)))
                streams = await self._fetch(round_, contended=attempt > 1)
                await self._commit(round_, streams, await self._apply(round_, streams))
            except Exception as error:
                self._fail(round_, list(round_.parts), error)
            self.queue.give_up_place(round_)
            attempt += 1

    async def _fetch(self, round_: Round, contended: bool) -> dict[str, LiveStream]:
        """Take streams out of the cache, or load them."""
        streams = self.cache.take(round_.parts)
        absent = [name for name in round_.parts if name not in streams]
        if not absent:
            return streams
        loaded = await self._store.load(absent, self._token, TURN_SECONDS * contended)
        room = await self._quota.take(loaded.count(None))
        for number, (name, stored) in enumerate(zip(absent, loaded, strict=True), 1):
            try:
                if isinstance(stored, UnavailableError):
                    raise stored
                if stored:
                    streams[name] = await revive(name, stored)
                elif (room := room - 1) >= 0:
                    given = ((part.labels or {}, part.alert) for part in round_.parts[name])
                    labels, alert = next(given, ({}, None))
                    config = config_for_new(self._config.templates, name, labels, alert)
                    await ensure_compiled(config.model)
                    streams[name] = LiveStream.new(name, config)
                else:
                    raise self._quota.refusal()
            except (ConflictError, InvalidError) as refusal:
                for part in round_.parts[name]:
                    part.result = refusal
                self.queue.finish(round_, [name])
            except Exception as error:
                self._fail(round_, [name], error)
            if not number % _YIELD_EVERY:
                await asyncio.sleep(0)
        return streams

    async def _apply(self, round_: Round, streams: dict[str, LiveStream]) -> list[Edit]:
        now, edits = time.time(), []
        for number, (name, stream) in enumerate(streams.items(), 1):
            parts = round_.parts[name]
            try:
                if (earliest := applying.reaches_back_to(stream, parts)) is not None:
                    found = await self._store.rows(name, earliest=earliest)
                    stream.sealed_rows = found[1] if found else None
                if round_.heavy:
                    edits.append(await asyncio.to_thread(applying.apply, stream, parts, now))
                else:
                    edits.append(applying.apply(stream, parts, now))
            except Exception as error:
                self._fail(round_, [name], error)
            if not number % _YIELD_EVERY:
                await asyncio.sleep(0)
        return edits

    async def _commit(
        self, round_: Round, streams: dict[str, LiveStream], edits: list[Edit]
    ) -> None:
        """Finish the streams whose edits are applied. The others stay in the round."""
        applied: list[Edit] = []
        for edit, verdict in zip(edits, await self._store.commit(edits, self._token), strict=True):
            if verdict is True:
                applied.append(edit)
            elif isinstance(verdict, UnavailableError):
                self._fail(round_, [edit.keys.name], verdict)
            elif verdict:
                for part in round_.parts[edit.keys.name]:
                    if receipt := verdict.get(part.options.receipt_id):
                        part.earlier = Receipt.unpack(receipt)
        names = await self.tell_of(applied)
        self.cache.keep({name: own for name in names if (own := streams[name]).head.commits})
        self.queue.finish(round_, names)

    async def tell_of(self, committed: list[Edit]) -> list[str]:
        """Pass edits' changes and scores on to subscribers. Returns their streams' names."""
        if publishers := [edit for edit in committed if edit.published]:
            metrics.count_changes([alert for edit in publishers for _, alert in edit.published])
            await self._feed.relay({edit.keys.shard for edit in publishers})
        self._watch.wake(names := [edit.keys.name for edit in committed])
        return names

    def _fail(self, round_: Round, names: list[str], error: Exception) -> None:
        if not isinstance(error, ServiceError):
            log.error("a write failed", exc_info=error)
            error = ServiceError("the write failed; the server's log has the cause")
        self.queue.finish(round_, names, error)
