"""`switchpoint backup` and `switchpoint restore`."""

from pathlib import Path

from service.errors import InvalidError


def backup(
    file: Path,
    /,
    *,
    data_dir: Path | None = None,
    redis_url: str | None = None,
    config: Path | None = None,
) -> None:
    """Write every stream and snapshot to one file. The service may be running.

    Parameters
    ----------
    file
        The file to write.
    data_dir
        The embedded store's folder.
    redis_url
        The Redis or Redis Cluster, if it is not the embedded one.
    config
        A TOML file of settings.
    """
    import asyncio

    from service.backup import back_up
    from service.config import load_config

    try:
        done = asyncio.run(
            back_up(load_config(config, data_dir=data_dir, redis_url=redis_url), file)
        )
    except OSError as error:
        raise InvalidError(f"cannot write {file}: {error.strerror}") from None
    print(f"Saved {done['streams']:,} streams and {done['snapshots']:,} snapshots to {file}")


def restore(
    file: Path,
    /,
    *,
    replace: bool = False,
    data_dir: Path | None = None,
    redis_url: str | None = None,
    config: Path | None = None,
) -> None:
    """Restore the streams and snapshots of a backup. The service may be running.

    Parameters
    ----------
    file
        A file that `backup` wrote.
    replace
        Replace streams that exist, after snapshotting them, rather than skip them.
    data_dir
        The embedded store's folder.
    redis_url
        The Redis or Redis Cluster, if it is not the embedded one.
    config
        A TOML file of settings.
    """
    import asyncio

    from service import backup
    from service.config import load_config

    settings = load_config(config, data_dir=data_dir, redis_url=redis_url)
    try:
        done = asyncio.run(backup.restore(settings, file, replace))
    except OSError as error:
        raise InvalidError(f"cannot read {file}: {error.strerror}") from None
    print(f"Restored {done['streams']:,} streams and {done['snapshots']:,} snapshots")
    if done["skipped"]:
        print(f"Skipped {done['skipped']:,} streams that exist; --replace would overwrite them")
