"""Flags that several commands share."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from service.cli import terminal

if TYPE_CHECKING:
    from service.cli.client import Client
    from service.config import Config
    from service.files.series import ManyOptions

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


@Parameter(name="*", group="File")
@dataclass(frozen=True, kw_only=True)
class Ambiguities:
    """What settles a file that could be read two ways.

    Parameters
    ----------
    decimal
        The decimal mark, if the numbers do not show it.
    dates
        How to read ambiguous dates: day first, month first, spreadsheet days or Unix time.
    sheet
        A workbook's sheet, if there are several.
    """

    decimal: Literal[".", ","] | None = None
    dates: Literal["dmy", "mdy", "serial", "unix"] | None = None
    sheet: str | None = None

    def options(self, label: str | None = None) -> "ManyOptions":
        """As the reader takes them."""
        from service.files.series import ManyOptions

        return ManyOptions(**vars(self), label=label)


@Parameter(name="*", group="File")
@dataclass(frozen=True, kw_only=True)
class Columns(Ambiguities):
    """Which of a file's columns are its series.

    Parameters
    ----------
    time
        The time column, or none. Found by its name and content if left out.
    value
        The value columns, with commas between them. Left out, all that could be.
    group_by
        Columns whose values tell the series apart, with commas between them.
    """

    time: str | None = None
    value: str | None = None
    group_by: str | None = None


UNAMBIGUOUS, FOUND = Ambiguities(), Columns()


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Remote:
    """A running service. Its key is SWITCHPOINT_API_KEY, or is in SWITCHPOINT_API_KEY_FILE.

    Parameters
    ----------
    url
        The service's address: SWITCHPOINT_URL, or else http://127.0.0.1:8000.
    """

    url: str | None = None

    def client(self, patience: float) -> "Client":
        """A client for it."""
        from service.cli.client import Client

        key = os.environ.get("SWITCHPOINT_API_KEY")
        if not key and (file := os.environ.get("SWITCHPOINT_API_KEY_FILE")):
            key = terminal.read(Path(file)).decode(errors="replace").strip()
        url = self.url or os.environ.get("SWITCHPOINT_URL") or "http://127.0.0.1:8000"
        return Client(url, key and key.split(",")[0], patience)


NO_SERVICE = Remote()
