"""Reading and committing streams."""

import asyncio
import heapq
import math
import secrets
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import msgpack

from service.errors import UnavailableError
from service.store import keys
from service.store.connection import Connection
from service.store.edits import Command, Edit
from service.store.head import Head
from service.store.keys import StreamKeys
from service.store.rows import BLOCK, Rows, Tail, join

TURN_SECONDS = 2.0  # how long a writer that dies holding a turn keeps the others waiting

Item = TypeVar("Item")
# Whether an edit was applied, or the receipts that stopped it, or why that is not known.
Verdict = bool | dict[bytes, bytes] | UnavailableError


class Listed(NamedTuple):
    """A stream without its detector or its rows."""

    name: str
    head: Head
    config: bytes


class Stored(NamedTuple):
    """All that is needed to go on with a stream."""

    head: Head
    config: bytes
    state: bytes
    tail: Tail
    meter: bytes
    levels: bytes


def new_token() -> str:
    """What a writer is known by while it holds a turn."""
    return secrets.token_hex(8)


class StreamStore:
    """Streams in Redis. Nothing is locked: an edit applies only to the version it was made from."""

    def __init__(self, connection: Connection, feed_retention: int) -> None:
        self._redis, self._feed_retention = connection, str(feed_retention)

    def _publishing(self, shard: int, change: bytes) -> Command:
        """On a cluster the feed is in another slot, so a change waits in its shard's outbox."""
        if self._redis.is_cluster:
            return "XADD", keys.of_shard(shard, "outbox"), "*", "change", change
        return "XADD", keys.FEED, "MAXLEN", self._feed_retention, "0-*", "change", change

    async def _by_slot(
        self,
        items: Sequence[Item],
        shards: Sequence[int],
        call: Callable[[Sequence[Item]], Awaitable[list[Any]]],
    ) -> list[Any]:
        """One reply an item, from as few scripts as can be: a cluster needs one for each shard.

        There, an item whose shard is unavailable gets the error as its reply.
        """
        if not self._redis.is_cluster:
            return await call(items) if items else []
        groups = defaultdict(list)
        for position, shard in enumerate(shards):
            groups[shard].append(position)
        calls = [call([items[position] for position in group]) for group in groups.values()]
        replies: list[Any] = [None] * len(items)
        answers = await asyncio.gather(*calls, return_exceptions=True)
        for group, answer in zip(groups.values(), answers, strict=True):
            if isinstance(answer, UnavailableError):
                answer = [answer] * len(group)
            elif isinstance(answer, BaseException):
                raise answer
            for position, reply in zip(group, answer, strict=True):
                replies[position] = reply
        return replies

    async def load(
        self, names: Sequence[str], token: str = "", turn_seconds: float = 0
    ) -> list[Stored | UnavailableError | None]:
        """Each stream, or None. With `turn_seconds`, other writers wait that long for a commit."""

        async def call(group: Sequence[StreamKeys]) -> Any:
            key_names = [key for stream in group for key in (stream.main, stream.tail)]
            return await self._redis.script("load", key_names, token, turn_seconds)

        streams = [StreamKeys(name) for name in names]
        replies = await self._by_slot(streams, [stream.shard for stream in streams], call)
        return [_stored(*r) if r and isinstance(r, list) else r or None for r in replies]

    async def commit(self, edits: Sequence[Edit], token: str = "") -> list[Verdict]:
        """Apply each edit whose stream is unchanged."""

        async def call(group: Sequence[Edit]) -> Any:
            key_names: list[Any] = []
            more_keys: set[Any] = set()
            payload: list[Any] = []
            for edit in group:
                own, rest = edit.keys, None
                if edit.commands or edit.receipt_ids or edit.published:
                    news = [self._publishing(own.shard, change) for change, _ in edit.published]
                    commands = edit.commands + news
                    receipts = own.receipts if edit.receipt_ids else ()
                    more_keys.update(receipts, [command[1] for command in commands])
                    rest = ((*receipts, *edit.receipt_ids), commands)
                key_names += own.main, own.tail
                payload += edit.version, edit.head, edit.entry, edit.meter, rest or False
            packed = msgpack.packb(payload, use_bin_type=False)  # Redis reads no `bin` type
            return await self._redis.script("commit", [*key_names, *more_keys], token, packed)

        replies = await self._by_slot(edits, [edit.keys.shard for edit in edits], call)
        return [reply == 1 or _verdict(reply) for reply in replies]

    async def load_one(self, name: str, token: str = "", turn_seconds: float = 0) -> Stored | None:
        """`load` for one stream."""
        [stored] = await self.load([name], token, turn_seconds)
        if isinstance(stored, UnavailableError):
            raise stored
        return stored

    async def commit_one(self, edit: Edit, token: str = "") -> bool:
        """`commit` for one edit. Says whether it was applied."""
        [verdict] = await self.commit([edit], token)
        if isinstance(verdict, UnavailableError):
            raise verdict
        return verdict is True

    async def due_to_expire(self, now: float) -> list[str]:
        """Some of the streams that may have been idle for too long."""
        reads = [
            ("ZRANGEBYSCORE", keys.of_shard(shard, "expiry"), "-inf", now, "LIMIT", 0, 16)
            for shard in range(keys.SHARDS)
        ]
        return [name.decode() for page in await self._redis.pipeline(reads) for name in page]

    async def rows(
        self,
        name: str,
        first: int = 0,
        limit: int = 2**31,
        earliest: float = -math.inf,
        latest: float = math.inf,
    ) -> tuple[Listed, Rows] | None:
        """A stream with rows that cover these bounds, and some to spare; None if there is none."""
        own = StreamKeys(name)
        bounds = (first, limit, repr(earliest), repr(latest), BLOCK)
        reply = await self._redis.script("rows", [own.main, own.tail, own.blocks], *bounds)
        if not reply:
            return None
        head = Head.unpack(reply[0])
        return Listed(name, head, reply[1]), join(reply[3], Tail.unpack(head.sealed, reply[2]))

    async def listed(self, names: Sequence[str]) -> list[Listed]:
        """Those of these streams that exist."""
        streams, found = [StreamKeys(name) for name in names], []
        replies = await self._by_slot(
            [stream.main for stream in streams],
            [stream.shard for stream in streams],
            partial(self._redis.script, "listed"),
        )
        for name, reply in zip(names, replies, strict=True):
            if isinstance(reply, UnavailableError):
                raise reply
            if reply[0]:
                found.append(Listed(name, Head.unpack(reply[0]), reply[1]))
        return found

    async def names(
        self, limit: int, after: str = "", prefix: str = "", label: tuple[str, str] | None = None
    ) -> list[str]:
        """The next stream names in byte order, with this prefix and this label."""
        index = "labels" if label else "names"
        lead = keys.label_entry(*label, "").encode() if label else b""
        lowest = max(after.encode() + b"\0", prefix.encode())
        bounds = (b"[" + lead + lowest, b"(" + lead + prefix.encode() + b"\xff")
        # Names are spread evenly, so a shard's share of a page is small. A shard that fills its
        # share may hold more, so the page ends there, and the rest is read again.
        share = min(limit, limit * 2 // keys.SHARDS + 16)
        pages = await self._redis.pipeline(
            [
                ("ZRANGEBYLEX", keys.of_shard(shard, index), *bounds, "LIMIT", 0, share)
                for shard in range(keys.SHARDS)
            ]
        )
        end = min((page[-1] for page in pages if len(page) == share), default=None)
        entries = islice(heapq.merge(*pages), limit)
        names = [entry[len(lead) :].decode() for entry in entries if end is None or entry <= end]
        if end is not None and len(names) < limit:
            names += await self.names(limit - len(names), names[-1], prefix, label)
        return names

    async def count(self) -> int:
        """How many streams there are."""
        reads = [("ZCARD", keys.of_shard(shard, "names")) for shard in range(keys.SHARDS)]
        return sum(await self._redis.pipeline(reads))

    async def changes(self, name: str, after: int, limit: int) -> list[tuple[int, bytes]]:
        """A stream's changes after this number, each with its own."""
        key = StreamKeys(name).changes
        return numbered(await self._redis.call("xrange", key, f"0-{after + 1}", count=limit))


def numbered(entries: list[tuple[bytes, dict[bytes, bytes]]]) -> list[tuple[int, bytes]]:
    """Changes from a Redis stream whose ids count up from 0-1."""
    return [(int(entry_id[2:]), fields[b"change"]) for entry_id, fields in entries]


def _verdict(reply: int | list[bytes] | UnavailableError) -> Verdict:
    if isinstance(reply, list):
        return dict(zip(reply[::2], reply[1::2], strict=True))
    return bool(reply) if isinstance(reply, int) else reply


def _stored(packed_head: bytes, config: bytes, state: bytes, tail: bytes, *more: bytes) -> Stored:
    head = Head.unpack(packed_head)
    return Stored(head, config, state, Tail.unpack(head.sealed, tail), *more)
