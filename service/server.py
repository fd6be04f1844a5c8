"""Starting the service, with its store, socket and processes; or a worker for its jobs."""

import asyncio
import contextlib
import os
import secrets
import signal
import socket
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import uvicorn
from pydantic import SecretStr
from uvicorn.supervisors import Multiprocess

from detector import Settings
from service.config import Config, is_loopback, url_of
from service.errors import StartupError
from service.jobs.worker import working
from service.kernels import compile_with_notice
from service.runtime import running
from service.store.connection import Connection
from service.store.embedded import embedded_redis, running_redis

_DRAIN_SECONDS = 20


def forget_settings() -> None:
    """Have this process and its workers ignore the user's SWITCHPOINT_* variables."""
    for name in list(os.environ):
        if name.upper().startswith("SWITCHPOINT_") and name != "SWITCHPOINT_REDIS_SERVER":
            del os.environ[name]


def run(config: Config, listening: Callable[[str], None] = lambda _: None) -> None:
    """Serve until SIGTERM or Ctrl-C, then finish what is in flight."""
    if config.api_key_file and not config.api_key:
        os.environ["SWITCHPOINT_API_KEY"] = key = _key_in(config.api_key_file)
        config = config.model_copy(update={"api_key": SecretStr(key)})
    keys = config.api_key.get_secret_value() if config.api_key else ""
    if not is_loopback(config.host) and not keys.strip(", "):
        raise StartupError(
            f"listening on {config.host} would open the service to the network: "
            "set SWITCHPOINT_API_KEY first"
        )
    # uvicorn raises the signal again once it has drained. This lets the store stop in order.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with contextlib.ExitStack() as stack, contextlib.suppress(KeyboardInterrupt):
        listener = stack.enter_context(_bind(config.host, config.port))
        if config.redis_url:
            url, store = config.redis_url.get_secret_value(), "in the given Redis"
        else:
            url = stack.enter_context(embedded_redis(config.data_dir, config.redis_server))
            store = f"in {config.data_dir}"
        asyncio.run(_check_store(url))
        compile_with_notice(Settings().model)  # once, rather than in every worker
        # Workers are new processes, which read their settings from the environment.
        os.environ["SWITCHPOINT_REDIS_URL"] = url
        os.environ["SWITCHPOINT_HOST"] = config.host
        os.environ["SWITCHPOINT_PORT"] = str(listener.getsockname()[1])
        if config.workers > 1:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="switchpoint-"))
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        options = uvicorn.Config(
            "service.api.app:create_app",
            factory=True,
            workers=config.workers,
            access_log=False,
            log_level="warning",
            proxy_headers=False,
            ws_max_size=min(config.max_message_bytes, config.max_body_bytes),
            ws_per_message_deflate=False,
            timeout_keep_alive=75,  # longer than common scrape and push intervals
            timeout_graceful_shutdown=_DRAIN_SECONDS,
            timeout_worker_healthcheck=60,
        )
        listener.listen(options.backlog)
        address = url_of(config.host, listener.getsockname()[1])
        print(f"Switchpoint is listening on {address}, with its data {store}", flush=True)
        listening(address)
        if config.workers > 1:
            Multiprocess(options, sockets=[listener]).run()
        else:
            uvicorn.Server(options).run([listener])


def work(config: Config) -> None:
    """Run jobs until SIGTERM or Ctrl-C. Those in hand then go back to the queue."""
    if not config.job_slots:
        raise StartupError("job_slots is 0, so this worker would do nothing")

    async def until_stopped(config: Config) -> None:
        stopped = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stopped.set)
        async with running(config) as service, working(service):
            print(f"Switchpoint is waiting for jobs, {config.job_slots} at a time", flush=True)
            await stopped.wait()

    with contextlib.ExitStack() as stack:
        url = config.redis_url or SecretStr(stack.enter_context(running_redis(config.data_dir)))
        asyncio.run(until_stopped(config.model_copy(update={"redis_url": url})))


def _key_in(file: Path) -> str:
    """The key in a file, which the first start makes. Its group may read it, and others may not."""
    try:
        with contextlib.suppress(FileExistsError):
            made = os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o640)
            with os.fdopen(made, "w") as new:
                new.write(secrets.token_urlsafe(32))
        key = file.read_text().strip()
    except (OSError, ValueError) as error:
        raise StartupError(f"api_key_file: {error}") from None
    if not key.strip(", "):
        raise StartupError(f"api_key_file: {file} is empty: delete it, and a key will be made")
    print(f"The API key is in {file}", file=sys.stderr, flush=True)
    return key


def _bind(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise StartupError(
            f"cannot listen on {host}:{port} ({error.strerror}): choose another --host or --port"
        ) from None
    return listener


async def _check_store(url: str) -> None:
    await (await Connection.open(url)).close()
