"""The use cases that move every stream and snapshot between installations, as one ZIP file."""

import asyncio
import contextlib
import re
import tempfile
import zipfile
from collections import Counter
from collections.abc import AsyncIterator
from pathlib import Path

from pydantic import SecretStr

from service import copies, snapshots
from service.config import Config
from service.errors import InvalidError, NotFoundError, ServiceError
from service.ids import ID_PATTERN
from service.runtime import Service, running
from service.snapshot_file import MAX_CONTENT, Snapshot
from service.store.embedded import shared_redis

_AT_ONCE = 16
_MARK = b"Switchpoint backup 1"
_MEMBER = re.compile(rf"streams/\d+\.snapshot|snapshots/(?P<id>{ID_PATTERN})\.snapshot")


@contextlib.asynccontextmanager
async def _service(config: Config) -> AsyncIterator[Service]:
    """The installation's store, whether or not it is being served."""
    with contextlib.ExitStack() as stack:
        if config.redis_url is None:
            url = stack.enter_context(shared_redis(config.data_dir, config.redis_server))
            config = config.model_copy(update={"redis_url": SecretStr(url)})
        async with running(config) as service:
            yield service


async def _stream_file(service: Service, name: str) -> bytes | None:
    try:
        stream, rows = await copies.load_with_rows(service, name)
        return (await snapshots.capture(service, stream, rows)).pack()
    except NotFoundError:  # deleted meanwhile
        return None


async def back_up(config: Config, path: Path) -> Counter[str]:
    """Write the file, whole or not at all. Each stream is as of one moment."""
    if config.redis_url is None and not config.data_dir.expanduser().is_dir():
        raise InvalidError(f"there is nothing to back up in {config.data_dir}")
    done: Counter[str] = Counter()
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        async with _service(config) as service:
            with zipfile.ZipFile(partial := Path(folder, "backup"), "w") as archive:
                archive.comment, names, ids = _MARK, [""], [""]
                while names := await service.store.names(_AT_ONCE * 64, names[-1]):
                    for start in range(0, len(names), _AT_ONCE):
                        reads = (_stream_file(service, n) for n in names[start : start + _AT_ONCE])
                        for file in filter(None, await asyncio.gather(*reads)):
                            done["streams"] += 1
                            archive.writestr(f"streams/{done['streams']}.snapshot", file)
                while ids := await service.snapshots.ids("", ids[-1], 1):
                    if stored := await service.snapshots.file(ids[0]):
                        done["snapshots"] += 1
                        archive.writestr(f"snapshots/{ids[0]}.snapshot", stored)
        partial.chmod(0o600)
        partial.replace(path)
    return done


def _read(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> tuple[Snapshot, bytes]:
    try:
        if not _MEMBER.fullmatch(member.filename) or member.file_size > MAX_CONTENT:
            raise InvalidError("this does not belong in a backup")
        file = archive.read(member)
        return Snapshot.unpack(file), file
    except ServiceError as error:
        raise InvalidError(f"{member.filename!r:.80}: {error}") from None


async def _check_room(service: Service, names: dict[str, str], replace: bool) -> None:
    """Refuse a restore that would run out of snapshots part-way. `names` is by member."""
    ids = [Path(member).stem for member in names if member.startswith("snapshots/")]
    needed = len(ids) - len(await service.snapshots.about(ids))
    own = [name for member, name in names.items() if member.startswith("streams/")]
    for start in range(0, len(own) if replace else 0, 1000):
        needed += len(await service.store.listed(own[start : start + 1000]))
    if needed > (room := await service.snapshots.room()):
        raise InvalidError(
            f"this needs room for {needed:,} more snapshots, and there is room for {room:,}: "
            "raise SWITCHPOINT_MAX_SNAPSHOTS"
        )


async def _restore_one(
    service: Service, archive: zipfile.ZipFile, member: zipfile.ZipInfo, replace: bool
) -> str:
    snapshot, file = _read(archive, member)
    name = snapshot.about.stream
    if member.filename.startswith("snapshots/"):
        await snapshots.keep(service, snapshot, file, Path(member.filename).stem)
        return "snapshots"
    if await snapshots.create_from(service, name, snapshot):
        return "streams"
    if not replace:
        return "skipped"
    await snapshots.replace_with(service, name, snapshot)
    return "streams"


async def restore(config: Config, path: Path, replace: bool) -> Counter[str]:
    """Check the whole file, and then restore it. Streams that exist are skipped, or replaced."""
    done: Counter[str] = Counter()
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.comment != _MARK:
                raise InvalidError(f"{path} is not a backup that this release reads")
            members = archive.infolist()
            names = {member.filename: _read(archive, member)[0].about.stream for member in members}
            async with _service(config) as service:
                await _check_room(service, names, replace)
                for start in range(0, len(members), _AT_ONCE):
                    some = members[start : start + _AT_ONCE]
                    writes = (_restore_one(service, archive, member, replace) for member in some)
                    done.update(await asyncio.gather(*writes))
    except zipfile.BadZipFile as error:
        raise InvalidError(f"{path} is damaged, or is not a backup: {error}") from None
    return done
