"""The names of all Redis keys. docs/formats.md says what each holds.

Streams are spread over shards, and a shard's keys share a hash tag. On a cluster one script can
therefore commit many streams, together with the shard's indexes and its outbox of changes.
"""

import zlib

LAYOUT_VERSION = 1
SHARDS = 64  # more spread better over a large cluster; fewer make larger batches and faster lists

LAYOUT = "switchpoint:layout"
FEED = "switchpoint:{feed}:changes"
RELAYED = "switchpoint:{feed}:relayed"
SNAPSHOTS = "switchpoint:{snapshots}:about"
SNAPSHOT_INDEX = "switchpoint:{snapshots}:index"
JOBS = "switchpoint:{jobs}:all"
OPEN_JOBS = "switchpoint:{jobs}:open"
METRIC_TYPES = "switchpoint:metric-types"
QUEUE = "switchpoint:queue"  # the docket's name, which starts all of its keys


def job(job_id: str) -> str:
    """A job's record."""
    return f"switchpoint:{{jobs}}:job:{job_id}"


def job_files(job_id: str) -> str:
    """A job's input, or its outputs."""
    return f"switchpoint:{{jobs}}:files:{job_id}"


def lease(work: str) -> str:
    """Who is doing some work that only one process may."""
    return f"switchpoint:lease:{work}"


def query(name: str) -> str:
    """How far a query has been polled."""
    return f"switchpoint:query:{name}"


def destination(name: str, what: str) -> str:
    """A destination's `state`, its `notified` streams or its `firing` alerts."""
    return f"switchpoint:{{destinations}}:{what}:{name}"


def snapshot_file(snapshot_id: str) -> str:
    """A snapshot's bytes."""
    return f"switchpoint:{{snapshots}}:file:{snapshot_id}"


def shard_of(name: str) -> int:
    """The shard that a stream lives in."""
    return zlib.crc32(name.encode()) % SHARDS


def of_shard(shard: int, what: str) -> str:
    """A shard's `names`, `labels`, `expiry` or `outbox`."""
    return f"switchpoint:{{{shard}}}:{what}"


class StreamKeys:
    """The keys of one stream."""

    __slots__ = ("main", "name", "shard", "tail")

    def __init__(self, name: str) -> None:
        self.name = name
        self.shard = shard_of(name)
        self.main = self._key("stream").encode()  # every commit sends these two
        self.tail = self._key("tail").encode()

    def _key(self, what: str) -> str:
        return of_shard(self.shard, f"{what}:{self.name}")

    @property
    def blocks(self) -> str:
        """Sealed rows."""
        return self._key("blocks")

    @property
    def changes(self) -> str:
        """The stream's own changes."""
        return self._key("changes")

    @property
    def receipts(self) -> tuple[str, str]:
        """Two generations of answers to writes that had an idempotency key."""
        return self._key("receipts0"), self._key("receipts1")


def label_entry(label: str, value: str, name: str) -> str:
    """A member of a shard's `labels` index, which sorts by label and then by stream."""
    return f"{label}={value}\0{name}"
