"""What a user sets on a stream: its name, detector settings, labels, alert rule and retention."""

from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import to_json

from detector import Change, Kind, Settings, explain
from service import repeats
from service.errors import InvalidError

MAX_NAME_LENGTH = 1024
DISCRETE_MODELS = ("bernoulli", "categorical")  # equal values at one timestamp are ordinary
_OF_THE_MODEL = ("prior", "levels", "ordered", "period")  # dropped when the model changes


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
Labels = Annotated[dict[LabelName, LabelValue], Field(max_length=64)]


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


class LeastSize(BaseModel):
    """Which changes are large enough, and go the right way. By default, all."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    direction: Literal["up", "down", "any"] = "any"
    min_change: float = Field(0, ge=0, description="Least size, in the stream's units.")
    min_relative_change: float = Field(
        0, ge=0, description="Least size as a share of the level before: 0.05 is 5%."
    )

    def admits(self, direction: str | None, size: float, relative: float | None) -> bool:
        """A change from a level of zero passes any relative floor."""
        return (
            self.direction in ("any", direction)
            and abs(size) >= self.min_change
            and (relative is None or abs(relative) >= self.min_relative_change)
        )


class AlertRule(LeastSize):
    """Which of a stream's changes are alerts. By default, all."""

    kinds: Annotated[tuple[Kind, ...], Field(strict=False, max_length=4)] = get_args(Kind)
    repeats: bool = Field(True, description="Whether a restless stream's returns are alerts.")
    muted: bool = False

    def judge(self, change: Change, levels: bytes) -> tuple[bool, bytes]:
        """Whether a change is an alert; and, as `repeats` keeps them, the levels after it."""
        large = self.admits(change.direction, change.size, change.relative_change)
        if not large or change.kind not in self.kinds:
            return False, levels
        repeat, levels = (False, levels) if self.repeats else repeats.note(levels, change)
        return not (self.muted or repeat), levels


class StreamConfig(Settings):
    """A stream's detector settings, with its labels, alert rule and retention."""

    labels: Labels = Field(default_factory=dict)
    alert: AlertRule = AlertRule()
    retention: int = Field(20_000, ge=1, le=1_000_000, description="Points that are kept.")
    expire_after: float | None = Field(
        None, ge=1, le=1e10, description="Delete the stream after this many seconds with no write."
    )

    @cached_property
    def settings(self) -> Settings:
        """The detector's part."""
        return Settings(**self.model_dump(include=set(Settings.model_fields)))

    @cached_property
    def stored(self) -> bytes:
        """As JSON with every default spelled out, so that a later release's cannot alter it."""
        return self.model_dump_json().encode()


class Template(BaseModel):
    """Settings for the streams that a write creates, if their name and labels match."""

    model_config = ConfigDict(extra="forbid")

    name: str = "*"  # a shell-style pattern
    labels: dict[str, str] = {}
    settings: StreamConfig


_DEFAULT = StreamConfig()


def config_for_new(
    templates: list[Template],
    name: str,
    labels: dict[str, str],
    alert: dict[str, Any] | None = None,
) -> StreamConfig:
    """The first matching template's settings, or the defaults, with the write's own labels.

    `alert` has the write's own defaults for the alert rule, which a template's fields override.
    """
    config = _DEFAULT
    for template in templates:
        if template.labels.items() <= labels.items() and fnmatchcase(name, template.name):
            config = template.settings
            break
    rule = (alert or {}) | config.alert.model_dump(exclude_unset=True)
    return patched(config, {"labels": labels, "alert": rule}) if labels or alert else config


def patched(config: StreamConfig, patch: dict[str, Any]) -> StreamConfig:
    """Apply a JSON merge patch: null means the default, and objects are merged."""
    fields = config.model_dump(mode="json")
    if "model" in patch and (patch["model"] or _DEFAULT.model) != config.model:
        fields = {name: fields[name] for name in fields if name not in _OF_THE_MODEL}
    for name, value in patch.items():
        if isinstance(value, dict) and isinstance(fields.get(name), dict):
            value = {key: item for key, item in (fields[name] | value).items() if item is not None}
        fields[name] = value
    kept = {k: v for k, v in fields.items() if v is not None or k not in StreamConfig.model_fields}
    try:
        return StreamConfig.model_validate_json(to_json(kept), strict=True)
    except ValidationError as error:
        raise InvalidError(explain(error)) from None


@lru_cache(maxsize=1024)
def read_config(stored: bytes) -> StreamConfig:
    """The inverse of `stored`. Streams that are set alike share one object."""
    return StreamConfig.model_validate_json(stored)
