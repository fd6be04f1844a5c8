"""The shapes of replies about jobs, for the OpenAPI document."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from detector.fits import KindName
from service.api.schemas import Reply

JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class Job(Reply):
    """An offline fit."""

    id: str
    kind: KindName
    status: JobStatus
    progress: float = Field(description="From 0 to 1.")
    attempts: int
    ok: bool | None = Field(description="Once it has succeeded: whether it passed its checks.")
    error: str | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class Jobs(Reply):
    """A page of jobs, newest first. `cursor` is null on the last."""

    jobs: list[Job]
    cursor: str | None


class Summary(BaseModel):
    """A parameter's posterior."""

    mean: float
    sd: float
    hdi: tuple[float, float] = Field(description="The narrowest 95% interval.")
    quantiles: dict[str, float]


class Diagnostics(BaseModel):
    """A fit's checks. Each kind adds its own figures."""

    ok: bool
    warnings: list[str] = Field(description="Why it is not ok.")
    notes: list[str]


class FitResult(BaseModel):
    """What every kind's result has. docs/fits.md gives the rest."""

    kind: KindName
    rows_used: int
    rows_dropped: int
    diagnostics: Diagnostics
    parameters: dict[str, Summary]


class Draws(Reply):
    """For each parameter, an array by chain and draw, and then by index if it has one."""

    posterior: dict[str, list[list[float | list[float]]]]
