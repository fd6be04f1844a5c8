"""The operator's settings: from flags, then SWITCHPOINT_* variables, then a TOML file."""

import ipaddress
import os
import tomllib
from pathlib import Path
from typing import Any

import platformdirs
from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict

from detector import explain
from service.errors import StartupError
from service.integrations import Query, Route
from service.stream_config import Template

FILE_VARIABLE = "SWITCHPOINT_CONFIG"


class Config(BaseSettings):
    """Every setting of a server. docs/operations.md describes each."""

    model_config = SettingsConfigDict(
        env_prefix="SWITCHPOINT_", env_ignore_empty=True, extra="forbid", hide_input_in_errors=True
    )

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    public_url: str | None = Field(None, pattern=r"^https?://[^\s<>|#?]+$")
    workers: int = Field(1, ge=1)
    data_dir: Path = platformdirs.user_data_path("switchpoint")
    redis_url: SecretStr | None = None
    redis_server: Path | None = None

    api_key: SecretStr | None = None
    api_key_file: Path | None = None
    read_key: SecretStr | None = None

    max_body_bytes: int = Field(64 << 20, ge=1024)
    max_request_points: int = Field(1_000_000, ge=1)
    max_request_streams: int = Field(20_000, ge=1)
    max_queued_points: int = Field(4_000_000, ge=1)
    max_message_bytes: int = Field(8 << 20, ge=1024)
    max_inflated_bytes: int = Field(16 << 20, ge=1024)
    max_held_bytes: int = Field(256 << 20, ge=1024)
    max_streams: int = Field(2_000_000, ge=1)
    max_snapshots: int = Field(10_000, ge=1)
    max_sockets: int = Field(2_000, ge=1)
    cached_streams: int = Field(100_000, ge=1)
    feed_retention: int = Field(100_000, ge=1)
    metrics_streams: int = Field(5_000, ge=0)

    job_slots: int = Field(2, ge=0)
    job_seconds: float = Field(1800, gt=0)
    job_memory: int = Field(4 << 30, ge=1 << 20)
    job_retention: int = Field(7 * 86_400, ge=1, le=10**10)
    jobs_kept: int = Field(1000, ge=1)
    max_open_jobs: int = Field(200, ge=1)

    templates: list[Template] = []
    counters: list[str] = []
    gauges: list[str] = []
    queries: list[Query] = []
    routes: list[Route] = []

    @field_validator("queries", "routes")
    @classmethod
    def _named_once(cls, items: list[Query] | list[Route]) -> Any:
        if len({item.name for item in items}) < len(items):
            raise ValueError("each needs a name of its own")
        return items

    @property
    def address(self) -> str:
        """Where people reach the service."""
        host = "localhost" if self.host in ("0.0.0.0", "::") else self.host
        return self.public_url or url_of(host, self.port)


def load_config(file: Path | None = None, /, **flags: Any) -> Config:
    """The settings in force. A flag that is None was not given."""
    path = file or os.environ.get(FILE_VARIABLE)
    try:
        from_file = tomllib.loads(Path(path).read_text("utf-8-sig")) if path else {}
        given = {name: value for name, value in flags.items() if value is not None}
        return Config(**from_file | EnvSettingsSource(Config)() | given)
    except ValidationError as error:
        raise StartupError(f"bad setting: {explain(error)}") from None
    except (OSError, ValueError) as error:
        raise StartupError(
            f"cannot read the settings{f' in {path}' if path else ''}: {error}"
        ) from None


def url_of(host: str, port: int) -> str:
    """The address of an HTTP server."""
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def is_loopback(host: str) -> bool:
    """Whether a host name or address can only mean this machine."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
