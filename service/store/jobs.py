"""Jobs in Redis: each a small record, with its input or its outputs as files."""

import time
from typing import Any

from service.store import keys
from service.store.connection import Connection

Record = dict[str, str]


class JobStore:
    """Calls that take an `attempt` do nothing, and return False, once it is not the job's own."""

    def __init__(self, connection: Connection, keep_seconds: int) -> None:
        self._redis, self._keep = connection, keep_seconds

    async def _act(self, action: str, job_id: str, *arguments: Any) -> int:
        names = [keys.job(job_id), keys.job_files(job_id), keys.JOBS, keys.OPEN_JOBS]
        common = (action, job_id, repr(time.time()), self._keep)
        return int(await self._redis.script("job", names, *common, *arguments))

    async def add(self, job_id: str, kind: str, packed: bytes, most_open: int) -> bool:
        """Store a job as queued, unless too many have not ended."""
        return bool(await self._act("add", job_id, kind, packed, most_open))

    async def delete(self, job_id: str) -> bool:
        """Cancel a job that has not ended, and remove one that has."""
        return bool(await self._act("delete", job_id))

    async def start(self, job_id: str) -> int:
        """Begin an attempt, which ends any other. Returns its number, or 0 if the job has ended."""
        return await self._act("start", job_id)

    async def note(self, job_id: str, attempt: int, *field_and_value: str) -> bool:
        """Set a field of the record; or with none, only ask whether the attempt should go on."""
        return bool(await self._act("note", job_id, attempt, *field_and_value))

    async def release(self, job_id: str, attempt: int) -> None:
        """Queue a job again, without holding this attempt against it."""
        await self._act("release", job_id, attempt)

    async def fail(self, job_id: str, attempt: int, reason: str) -> bool:
        """End a job with an error."""
        return bool(await self._act("fail", job_id, attempt, reason))

    async def succeed(self, job_id: str, attempt: int, ok: bool, files: dict[str, bytes]) -> bool:
        """End a job with its outputs."""
        pairs = [item for pair in files.items() for item in pair]
        return bool(await self._act("succeed", job_id, attempt, int(ok), *pairs))

    async def records(self, job_ids: list[str]) -> dict[str, Record]:
        """Of those that exist."""
        found = await self._redis.pipeline([("HGETALL", keys.job(each)) for each in job_ids])
        return {
            job_id: {name.decode(): value.decode() for name, value in fields.items()}
            for job_id, fields in zip(job_ids, found, strict=True)
            if fields
        }

    async def file(self, job_id: str, name: str) -> bytes | None:
        """A job's input, or one of its outputs."""
        file: bytes | None = await self._redis.call("hget", keys.job_files(job_id), name)
        return file

    async def ids(self, only_open: bool = False) -> list[str]:
        """Oldest first. There are few enough to read at once."""
        found = await self._redis.call("zrange", keys.OPEN_JOBS if only_open else keys.JOBS, 0, -1)
        return sorted(job_id.decode() for job_id in found)

    async def trim(self, most_ended: int) -> None:
        """Forget the jobs that have expired, and the oldest ended ones beyond a number."""
        await self._redis.call("zremrangebyscore", keys.JOBS, "-inf", time.time())
        extra = await self._redis.call(
            "zrevrangebyscore", keys.JOBS, "(inf", "-inf", most_ended, -1
        )
        for job_id in extra:
            await self.delete(job_id.decode())
