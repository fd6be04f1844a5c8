"""Detector settings: the one definition behind Python, JSON and the command line."""

import re
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from detector.baseline import Baseline
from detector.errors import SettingsError
from detector.priors import PRIORS, DirichletPrior, Frozen, Prior

MAX_LEVELS = 64
_BRANCH = re.compile(r"(constrained-)?(str|int|float)|[a-z-]+\[.+\]")

ModelName = Literal["auto", "gaussian", "linear", "poisson", "bernoulli", "categorical"]
Level = (
    Annotated[str, Field(min_length=1, max_length=256)]
    | Annotated[int, Field(ge=-1e15, le=1e15)]
    | float
)
Period = Annotated[float, Field(ge=1e-3, le=1e10)] | Literal["day", "week", "none"]


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{name!r:.60} is not an IANA time zone, like Europe/Paris") from None
    return name


Timezone = Annotated[str, AfterValidator(_known_zone)]


class Settings(Frozen):
    """What a detector assumes, and how sure it must be."""

    model: ModelName = Field("auto", description="The observation model.")
    expected_runlength: float = Field(
        250, gt=1, le=1e12, description="Points expected between changes: 1 / hazard."
    )
    lag: int = Field(7, ge=0, le=100, description="Points to wait before a point is scored.")
    threshold: float = Field(
        0.9, gt=0, lt=1, description="Posterior probability at which a change is declared."
    )
    levels: tuple[Level, ...] | None = Field(
        None, min_length=2, max_length=MAX_LEVELS, description="The categories of `categorical`."
    )
    ordered: bool = Field(False, description="Whether the levels run from low to high.")
    prior: Prior | None = Field(None, description="Learnt from the stream if left out.")
    period: Period | None = Field(
        None,
        description="The cycle that `auto` expects: in seconds, or in points where there are no "
        "timestamps. If left out, daily and weekly cycles are learnt.",
    )
    baseline: Baseline | None = Field(
        None, description="The calendar's effect, from a `decomposition` fit, to take out first."
    )
    timezone: Timezone = Field("UTC", description="IANA name of the zone that the stream lives in.")

    @field_validator("prior", mode="before")
    @classmethod
    def _prior_of_the_model(cls, prior: Any, info: ValidationInfo) -> Any:
        if prior is None or "model" not in info.data:
            return None
        if (kind := PRIORS.get(info.data["model"])) is None:
            raise ValueError("`auto` learns its own prior: name a model, such as gaussian")
        return kind.model_validate(prior.model_dump() if isinstance(prior, Frozen) else prior)

    @model_validator(mode="after")
    def _fit_the_model(self) -> Self:
        levels = self.levels or ()
        if self.model == "categorical" and not levels:
            raise ValueError("levels: `categorical` needs its categories")
        if self.model != "categorical" and (levels or self.ordered):
            raise ValueError("levels: only `categorical` takes levels, ordered or not")
        if min(len(set(levels)), len(set(map(str, levels)))) < len(levels):
            raise ValueError("levels: one is given twice")
        if self.model != "auto" and self.period is not None:
            raise ValueError("period: only `auto` follows a cycle")
        if self.baseline and self.model not in ("auto", "gaussian", "linear"):
            raise ValueError("baseline: only `auto`, `gaussian` and `linear` take one")
        alpha = self.prior.alpha if isinstance(self.prior, DirichletPrior) else None
        if isinstance(alpha, tuple) and len(alpha) != len(levels):
            raise ValueError(f"prior: {len(alpha)} pseudo-counts for {len(levels)} levels")
        return self


def parse_settings(options: dict[str, Any]) -> Settings:
    """Build settings from keyword arguments, with an error that names each bad one."""
    try:
        return Settings(**options)
    except ValidationError as error:
        raise SettingsError(explain(error)) from None


def explain(error: ValidationError) -> str:
    """One line that names each field at fault and why."""
    faults: dict[str, list[str]] = {}
    for fault in error.errors()[:8]:
        # pydantic names the branches of a union in the place, and spells large bounds in full.
        field = ".".join(str(part) for part in fault["loc"] if not _BRANCH.fullmatch(str(part)))
        reason = fault["msg"].removeprefix("Value error, ")
        reason = re.sub(r"\d{13,}|0\.0{8,}\d+", lambda number: f"{float(number[0]):g}", reason)
        unknown = fault["type"] == "extra_forbidden"
        faults.setdefault(field, []).append("unknown field" if unknown else reason)
    return "; ".join(
        f"{field}: " * bool(field) + ", or: ".join(why) for field, why in faults.items()
    )
