"""Detector settings: the one definition behind Python, JSON and the command line."""

from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from detector.errors import SettingsError

ModelName = Literal["gaussian"]
Positive = Annotated[float, Field(ge=1e-100, le=1e100)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class GaussianPrior(_Strict):
    """Normal-Inverse-Gamma: variance ~ InvGamma(alpha, beta), mean ~ N(mu, variance / kappa)."""

    mu: float = Field(ge=-1e100, le=1e100)
    kappa: float = Field(ge=1e-12, le=1e12)
    alpha: float = Field(ge=1e-12, le=1e12)
    beta: Positive


class Settings(_Strict):
    """What a detector assumes, and how sure it must be."""

    model: ModelName = Field("gaussian", description="The observation model.")
    expected_runlength: float = Field(
        250, gt=1, le=1e12, description="Points expected between changes: 1 / hazard."
    )
    lag: int = Field(7, ge=0, le=100, description="Points to wait before a point is scored.")
    threshold: float = Field(
        0.95, gt=0, lt=1, description="Posterior probability at which a change is declared."
    )
    prior: GaussianPrior | None = Field(None, description="Learnt from the stream if left out.")
    timezone: str = Field("UTC", description="IANA name of the zone that the stream lives in.")

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError(f"{name!r} is not an IANA time zone such as Europe/Paris") from None
        return name


def parse_settings(options: dict[str, Any]) -> Settings:
    """Build settings from keyword arguments, with an error that names each bad one."""
    try:
        return Settings(**options)
    except ValidationError as error:
        raise SettingsError(explain(error)) from None


def explain(error: ValidationError) -> str:
    """One line that names each field at fault and why."""
    faults = []
    for fault in error.errors()[:5]:
        field = ".".join(map(str, fault["loc"]))
        reason = fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "extra_forbidden":
            reason = "unknown field"
        faults.append(f"{field}: {reason}" if field else reason)
    return "; ".join(faults)
