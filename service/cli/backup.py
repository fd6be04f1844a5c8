"""`switchpoint backup` and `switchpoint restore`."""

from pathlib import Path

from service.cli.flags import DEFAULT, Installation
from service.errors import InvalidError


def backup(
    file: Path,
    /,
    *,
    where: Installation = DEFAULT,
) -> None:
    """Write every stream and snapshot to one file. The service may be running.

    Parameters
    ----------
    file
        The file to write.
    """
    import asyncio

    from service.backup import back_up

    try:
        done = asyncio.run(back_up(where.settings(), file))
    except OSError as error:
        raise InvalidError(f"cannot write {file}: {error.strerror}") from None
    print(f"Saved {done['streams']:,} streams and {done['snapshots']:,} snapshots to {file}")


def restore(
    file: Path,
    /,
    *,
    replace: bool = False,
    where: Installation = DEFAULT,
) -> None:
    """Restore the streams and snapshots of a backup. The service may be running.

    Parameters
    ----------
    file
        A file that `backup` wrote.
    replace
        Replace streams that exist, after snapshotting them, rather than skip them.
    """
    import asyncio

    from service import backup

    settings = where.settings()
    try:
        done = asyncio.run(backup.restore(settings, file, replace))
    except OSError as error:
        raise InvalidError(f"cannot read {file}: {error.strerror}") from None
    print(f"Restored {done['streams']:,} streams and {done['snapshots']:,} snapshots")
    if done["skipped"]:
        print(f"Skipped {done['skipped']:,} streams that exist; --replace would overwrite them")
