"""Flags that several commands share."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from service.cli import terminal

if TYPE_CHECKING:
    from service.cli.client import Client
    from service.config import Config

Source = Annotated[Path, Parameter(allow_leading_hyphen=True)]  # a file, or - for standard input


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Installation:
    """Where the data and the settings are.

    Parameters
    ----------
    data_dir
        Where the embedded Redis keeps its data.
    redis_url
        A Redis or Redis Cluster to use instead of the embedded one.
    config
        A TOML file of settings.
    """

    data_dir: Path | None = None
    redis_url: str | None = None
    config: Path | None = None

    def settings(self, **flags: Any) -> "Config":
        """The settings in force, with these flags and a command's own."""
        from service.config import load_config

        return load_config(self.config, data_dir=self.data_dir, redis_url=self.redis_url, **flags)


DEFAULT = Installation()


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Remote:
    """A running service. Its key is SWITCHPOINT_API_KEY, or is in SWITCHPOINT_API_KEY_FILE.

    Parameters
    ----------
    url
        The service's address.
    """

    url: str | None = None

    def client(self, patience: float = 60.0) -> "Client":
        """A client for it."""
        from service.cli.client import Client

        key = os.environ.get("SWITCHPOINT_API_KEY")
        if not key and (file := os.environ.get("SWITCHPOINT_API_KEY_FILE")):
            key = terminal.read(Path(file)).decode(errors="replace").strip()
        url = self.url or os.environ.get("SWITCHPOINT_URL") or "http://127.0.0.1:8000"
        return Client(url, key and key.split(",")[0], patience)


NO_SERVICE = Remote()
