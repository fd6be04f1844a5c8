"""The connection to Redis or a Redis Cluster, and its Lua scripts."""

import asyncio
from collections.abc import Sequence
from importlib import resources
from typing import Any, Self

from redis import exceptions
from redis.asyncio import BlockingConnectionPool, Redis, RedisCluster
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from service.errors import StartupError, UnavailableError
from service.store import keys

_TIMEOUT = 3.0  # seconds before a silent Redis counts as down
_MOVE_PATIENCE = 100  # tries, 50 ms apart, while a cluster moves a slot
FAILURES = (exceptions.RedisError, exceptions.RedisClusterException, OSError)


class Connection:
    """Runs commands and scripts. Any failure of Redis is raised as `UnavailableError`."""

    def __init__(self, client: Redis | RedisCluster) -> None:
        self._client: Any = client
        self.is_cluster = isinstance(client, RedisCluster)
        self._scripts = {
            source.name.removesuffix(".lua"): self._client.register_script(source.read_bytes())
            for source in (resources.files(__package__) / "lua").iterdir()
        }

    @classmethod
    async def open(cls, url: str) -> Self:
        """Connect, and refuse a server that could lose or misread the data."""
        # No retries: a commit whose reply was lost must not be sent again unseen.
        options: dict[str, Any] = {
            "retry": Retry(NoBackoff(), 0),
            "socket_timeout": _TIMEOUT,
            "socket_connect_timeout": _TIMEOUT,
            "protocol": 2,
        }
        try:
            pool = BlockingConnectionPool.from_url(url, max_connections=64, timeout=2, **options)
            client: Redis | RedisCluster = Redis.from_pool(pool)
            about = await client.info()
            if about.get("cluster_enabled"):
                await client.aclose()
                client = RedisCluster.from_url(url, max_connections=4096, **options)
            _check_server(about)
            found = await client.set(keys.LAYOUT, keys.LAYOUT_VERSION, nx=True, get=True)
        except exceptions.OutOfMemoryError:
            found = await client.get(keys.LAYOUT)
        except (*FAILURES, ValueError) as error:
            raise StartupError(f"cannot use Redis: {error}") from None
        if found is not None and int(found) != keys.LAYOUT_VERSION:
            raise StartupError(
                f"this Redis holds layout {int(found)}, and this release reads layout "
                f"{keys.LAYOUT_VERSION}: upgrade Switchpoint"
            )
        return cls(client)

    async def close(self) -> None:
        """Close every socket."""
        await self._client.aclose()

    async def probe(self) -> None:
        """Raise unless every server would take a write. NX on a key that exists writes nothing."""
        await self.call("set", keys.LAYOUT, keys.LAYOUT_VERSION, nx=True)
        if self.is_cluster:
            await self.pipeline(
                [("SET", keys.of_shard(shard, "probe"), "", "XX") for shard in range(keys.SHARDS)]
            )

    async def call(self, method: str, *arguments: Any, **options: Any) -> Any:
        """One of redis-py's commands, by the name of its method."""
        return await self._attempt(getattr(self._client, method), *arguments, **options)

    async def script(self, name: str, key_names: Sequence[str | bytes], *arguments: Any) -> Any:
        """A script from `lua/`. redis-py loads it again if the server has forgotten it."""
        return await self._attempt(self._scripts[name], key_names, arguments)

    async def pipeline(self, commands: Sequence[Sequence[Any]]) -> list[Any]:
        """Commands that are safe to repeat, in one round trip."""

        async def send() -> Any:
            pipe = self._client.pipeline(transaction=False)
            for command in commands:
                pipe.execute_command(*command)
            return await pipe.execute()

        return list(await self._attempt(send)) if commands else []

    async def _attempt(self, action: Any, *arguments: Any, **options: Any) -> Any:
        for _ in range(_MOVE_PATIENCE):
            try:
                return await action(*arguments, **options)
            except FAILURES as error:
                if not _was_redirected(error):
                    raise UnavailableError(f"the store is unavailable: {error}") from error
            finally:
                # redis-py sends under `wait_for`, which before Python 3.12 can swallow a cancel.
                if (task := asyncio.current_task()) and task.cancelling():
                    raise asyncio.CancelledError
            await asyncio.sleep(0.05)
        raise UnavailableError("the store is unavailable: the cluster is still moving this data")


def _was_redirected(error: Exception) -> bool:
    """Whether a cluster turned a command away unrun, so that sending it again is safe."""
    redirections = (exceptions.TryAgainError, exceptions.AskError)
    return isinstance(error, redirections) or "TTL exhausted" in str(error)


def _check_server(about: dict[str, Any]) -> None:
    version = str(about["redis_version"])
    if int(version.split(".")[0]) < 7:
        raise StartupError(f"Switchpoint needs Redis 7 or later, and this is {version}")
    policy = about.get("maxmemory_policy", "noeviction")
    if policy != "noeviction":
        raise StartupError(
            f"this Redis has maxmemory-policy {policy}, which could delete streams or the "
            "receipts that make retries safe: set it to noeviction"
        )
