"""An edit: the Redis commands that one commit applies to one stream, all or none."""

from collections.abc import Iterable

from service.store import keys
from service.store.head import Head
from service.store.keys import StreamKeys
from service.store.rows import BLOCK, Rows, pack_blocks

CHANGES_KEPT = 10_000  # for each stream
RECEIPTS_KEPT = 10_000  # at least this many, and at most twice as many
RECEIPT_SECONDS = 24 * 3600

Command = tuple[str | bytes, ...]  # its second item is its key


class Edit:
    """Built by a use case, and applied by `StreamStore.commit` if `version` still holds.

    Numbers are written as text here, because Lua would round them to 14 digits.
    """

    __slots__ = (
        "commands",
        "entry",
        "head",
        "keys",
        "meter",
        "published",
        "receipt_ids",
        "version",
    )

    def __init__(self, stream: StreamKeys, version: bytes) -> None:
        self.keys = stream
        self.version = version  # empty if the stream must not exist yet
        # What nearly every edit writes, if not empty: the head, an entry at the end of the tail,
        # and how the stream's samples are read. These are written after the commands.
        self.head = self.entry = self.meter = b""
        self.commands: list[Command] = []
        self.receipt_ids: list[bytes] = []  # the edit is refused if any of these is stored
        self.published: list[tuple[bytes, bool]] = []  # changes for the feed; and which are alerts

    def set_state(self, state: bytes) -> None:
        """Store a checkpoint of the detector."""
        self.commands.append(("HSET", self.keys.main, "state", state))

    def set_levels(self, levels: bytes) -> None:
        """Store the range of levels that the stream has lately been through."""
        self.commands.append(("HSET", self.keys.main, "levels", levels))

    def set_config(self, config: bytes, labels: dict[str, str]) -> None:
        """Store the settings, and list the stream under its name and its labels."""
        self.commands.append(("HSET", self.keys.main, "config", config))
        self.commands += [("ZADD", index, "0", entry) for index, entry in self._listings(labels)]

    def unlist(self, labels: dict[str, str]) -> None:
        """Take the stream out of the lists."""
        self.commands += [("ZREM", index, entry) for index, entry in self._listings(labels)]
        self.commands.append(("ZREM", keys.of_shard(self.keys.shard, "expiry"), self.keys.name))

    def look_again_at(self, time: float) -> None:
        """Have the stream checked for idleness at a time. Writes need not move this."""
        expiry = keys.of_shard(self.keys.shard, "expiry")
        self.commands.append(("ZADD", expiry, repr(time), self.keys.name))

    def drop_rows(self) -> None:
        """Remove every row."""
        self.commands += [("UNLINK", self.keys.blocks), ("UNLINK", self.keys.tail)]

    def _listings(self, labels: dict[str, str]) -> Iterable[tuple[str, str]]:
        shard, name = self.keys.shard, self.keys.name
        yield keys.of_shard(shard, "names"), name
        for label, value in labels.items():
            yield keys.of_shard(shard, "labels"), keys.label_entry(label, value, name)

    def delete(self, labels: dict[str, str]) -> None:
        """Remove everything of the stream's."""
        own = self.keys
        every = (own.main, own.tail, own.blocks, own.changes, *own.receipts)
        self.commands += [("UNLINK", key) for key in every]
        self.unlist(labels)

    def seal(self, rows: Rows, tail: bytes, retention: int) -> None:
        """Store whole blocks, drop those past the retention, and replace the tail."""
        blocks, kept = self.keys.blocks, -(-retention // BLOCK)
        for time, block in pack_blocks(rows.between(rows.stop - kept * BLOCK, rows.stop)):
            self.commands.append(("ZADD", blocks, repr(time), block))
        self.commands.append(("ZREMRANGEBYRANK", blocks, "0", str(-kept - 1)))
        self.commands.append(("SET", self.keys.tail, tail))

    def add_change(self, number: int, change: bytes) -> None:
        """Store the stream's change with this number, counting from 1."""
        kept = str(CHANGES_KEPT)
        self.commands.append(
            ("XADD", self.keys.changes, "MAXLEN", kept, f"0-{number}", "change", change)
        )

    def add_receipt(self, head: Head, receipt_id: bytes, receipt: bytes) -> None:
        """Remember a write's answer. A full generation makes way by emptying the other."""
        generation, place = divmod(head.receipts, RECEIPTS_KEPT)
        key = self.keys.receipts[generation % 2]
        if generation and not place:
            self.commands.append(("UNLINK", key))
        self.commands.append(("HSET", key, receipt_id, receipt))
        self.commands.append(("EXPIRE", key, str(RECEIPT_SECONDS)))
        head.receipts += 1
