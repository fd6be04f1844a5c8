"""The operator's settings: from flags, then SWITCHPOINT_* variables, then a TOML file."""

import ipaddress
import os
import tomllib
from pathlib import Path
from typing import Any

import platformdirs
from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict

from detector import explain
from service.errors import StartupError
from service.stream_config import Template

FILE_VARIABLE = "SWITCHPOINT_CONFIG"


class Config(BaseSettings):
    """Every setting of a server. docs/operations.md describes each."""

    model_config = SettingsConfigDict(
        env_prefix="SWITCHPOINT_", env_ignore_empty=True, extra="forbid", hide_input_in_errors=True
    )

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    workers: int = Field(1, ge=1)
    data_dir: Path = platformdirs.user_data_path("switchpoint")
    redis_url: SecretStr | None = None
    redis_server: Path | None = None

    api_key: SecretStr | None = None
    read_key: SecretStr | None = None

    max_body_bytes: int = Field(64 << 20, ge=1024)
    max_request_points: int = Field(1_000_000, ge=1)
    max_request_streams: int = Field(20_000, ge=1)
    max_queued_points: int = Field(4_000_000, ge=1)
    max_message_bytes: int = Field(8 << 20, ge=1024)
    max_held_bytes: int = Field(256 << 20, ge=1024)
    max_streams: int = Field(2_000_000, ge=1)
    max_snapshots: int = Field(10_000, ge=1)
    max_sockets: int = Field(2_000, ge=1)
    cached_streams: int = Field(25_000, ge=1)
    feed_retention: int = Field(100_000, ge=1)
    metrics_streams: int = Field(5_000, ge=0)

    job_slots: int = Field(2, ge=0)
    job_seconds: float = Field(1800, gt=0)
    job_memory: int = Field(4 << 30, ge=1 << 20)
    job_retention: int = Field(7 * 86_400, ge=1, le=10**10)
    jobs_kept: int = Field(1000, ge=1)
    max_open_jobs: int = Field(200, ge=1)

    templates: list[Template] = []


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


def is_loopback(host: str) -> bool:
    """Whether a host name or address can only mean this machine."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
