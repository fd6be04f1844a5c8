"""What a user sets on a stream: its name, detector settings, labels, alert rule and retention."""

from functools import cached_property, lru_cache
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from detector import Change, Settings
from service.errors import InvalidError

MAX_NAME_LENGTH = 1024


def check_name(name: str, row: int | None = None) -> str:
    """A stream's name may be any printable text that a URL path can carry."""
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise InvalidError(f"a stream name has 1 to {MAX_NAME_LENGTH} characters", row)
    if not name.isprintable() or name in (".", ".."):
        raise InvalidError(f"{name!r:.80} cannot be a stream name: use printable text", row)
    return name


def _label_text(text: str) -> str:
    if "\0" in text:
        raise ValueError("a label cannot hold a NUL character")
    return text


LabelName = Annotated[str, Field(pattern=r"^[^=\x00]+$", max_length=128)]
LabelValue = Annotated[str, Field(max_length=1024), AfterValidator(_label_text)]


def parse_label_filters(filters: list[str]) -> dict[str, str]:
    """`name=value` filters as the labels that a stream must have."""
    labels: dict[str, str] = {}
    for text in filters:
        name, equals, value = text.partition("=")
        if not equals:
            raise InvalidError(f"label: write {text!r:.80} as name=value")
        if labels.setdefault(name, value) != value:
            raise InvalidError(f"label: {name!r:.80} is given two values, so nothing could match")
    return labels


class AlertRule(BaseModel):
    """Which of a stream's changes are alerts. By default, all."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    direction: Literal["up", "down", "any"] = "any"
    min_change: float = Field(0, ge=0, description="Least size, in the stream's units.")
    min_relative_change: float = Field(
        0, ge=0, description="Least size as a share of the level before: 0.05 is 5%."
    )
    muted: bool = False

    def passes(self, change: Change) -> bool:
        """Whether a change is an alert. One from a level of zero passes any relative floor."""
        relative = change.relative_change
        return (
            not self.muted
            and self.direction in ("any", change.direction)
            and abs(change.size) >= self.min_change
            and (relative is None or abs(relative) >= self.min_relative_change)
        )


class StreamConfig(Settings):
    """A stream's detector settings, with its labels, alert rule and retention."""

    labels: dict[LabelName, LabelValue] = Field(default_factory=dict, max_length=64)
    alert: AlertRule = AlertRule()
    retention: int = Field(20_000, ge=1, le=1_000_000, description="Points that are kept.")

    @cached_property
    def settings(self) -> Settings:
        """The detector's part."""
        return Settings(**self.model_dump(include=set(Settings.model_fields)))

    @cached_property
    def stored(self) -> bytes:
        """As JSON with every default spelled out, so that a later release's cannot alter it."""
        return self.model_dump_json().encode()


@lru_cache(maxsize=1024)
def read_config(stored: bytes) -> StreamConfig:
    """The inverse of `stored`. Streams that are set alike share one object."""
    return StreamConfig.model_validate_json(stored)
