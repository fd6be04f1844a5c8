"""Flags that several commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

if TYPE_CHECKING:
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
