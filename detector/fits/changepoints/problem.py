"""The options of `changepoints`, and its data once they are checked against each other."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from detector.compiling import Floats, Ints
from detector.errors import FitError, ObservationError
from detector.fits.columns import Axis, ColumnName, Columns
from detector.fits.results import Levels, Options, Scale
from detector.models import model_for
from detector.priors import Frozen
from detector.series import as_numbers
from detector.settings import Settings, Timezone

_LINES = ("auto", "gaussian", "linear")


class SegmentPriors(Frozen):
    """In the data's own units. Those that are left out scale with the data."""

    rate: Scale | None = Field(None, description="`poisson`: each rate is Exponential(rate).")
    intercept_sd: Scale | None = Field(None, description="Each line at x = 0 is Normal(0, sd).")
    slope_sd: Scale | None = Field(None, description="Each slope is Normal(0, sd).")
    sigma_rate: Scale | None = Field(None, description="One sigma for all is Exponential(rate).")

    @property
    def of_lines(self) -> bool:
        """Whether any prior of the Gaussian families is given."""
        return bool(self.intercept_sd or self.slope_sd or self.sigma_rate)


class ChangepointsOptions(Options):
    """Where a series changed, and how it behaved in between."""

    y: ColumnName | None = Field(None, description="The column of values.")
    x: ColumnName | None = Field(None, description="Numbers or dates. Left out, the row's index.")
    family: Literal["auto", "gaussian", "linear", "poisson", "bernoulli", "categorical"] = "auto"
    count: Annotated[int, Field(ge=0, le=100)] | Literal["auto"] = "auto"
    se: ColumnName | None = Field(None, description="A column of known standard errors.")
    priors: SegmentPriors = SegmentPriors()
    levels: Levels | None = Field(None, description="The categories. Left out, those in the data.")
    period: Scale | Literal["none"] | None = Field(
        None, description="The cycle that `auto` takes out, in x or in seconds. Found if left out."
    )
    timezone: Timezone = "UTC"

    @model_validator(mode="after")
    def _fit_the_family(self) -> Self:
        priors, family = self.priors, self.named_family
        allowed = {
            "priors.rate": (priors.rate, ("poisson",)),
            "priors.slope_sd": (priors.slope_sd, ("linear",)),
            "priors": (priors.of_lines, _LINES),
            "se": (self.se, _LINES),
            "levels": (self.levels, ("categorical",)),
            "period": (self.period, ("auto",)),
        }
        for name, (given, families) in allowed.items():
            if given and family not in families:
                raise ValueError(f"{name}: this is for {' or '.join(families)}, not {family}")
        return self

    @property
    def named_family(self) -> str:
        """The family, or the one that the other options imply."""
        implied = {
            "poisson": self.priors.rate,
            "linear": self.priors.slope_sd,
            "gaussian": self.priors.of_lines,
            "categorical": self.levels,
        }
        if self.family != "auto":
            return self.family
        return next((family for family, given in implied.items() if given), "auto")


@dataclass
class Problem:
    """The rows in order of x. Categories are given as their places among the levels."""

    options: ChangepointsOptions
    family: str
    name: str
    axis: Axis
    y: Floats
    se: Floats | None
    levels: list[str] | None
    dropped: int

    @property
    def x(self) -> Floats:
        """What lines are straight in: dates count as days since 1970."""
        return self.axis.places / self.axis.unit

    @property
    def cuts(self) -> Ints:
        """The rows where a segment may begin, then the row count. Rows with one x stay together."""
        return np.flatnonzero(np.diff(self.axis.places, prepend=-np.inf, append=np.inf))


def _as_errors(column: Any) -> Floats:
    errors = as_numbers(column)
    if (bad := (errors <= 1e-100) | (errors > 1e100)).any():
        raise ObservationError("a standard error must be above zero", int(bad.argmax()))
    return errors


def prepare(data: Columns, options: ChangepointsOptions) -> Problem:
    """Rows with no x are dropped, and so are values with no standard error."""
    name, family, levels = (
        data.choose_y(options.y, options.x, options.se),
        options.named_family,
        None,
    )
    if family == "auto" and not options.se and data.is_text("y", name):
        family = "categorical"
    if family == "categorical":
        levels, y = data.categories(name, options.levels)
    else:
        y = data.read("y", name, model_for(Settings.model_validate({"model": family})).encode)
    axis = data.axis(options.x, options.timezone)
    se = data.read("se", options.se, _as_errors) if options.se else None
    if se is not None:
        axis.places = np.where(np.isnan(se) & ~np.isnan(y), np.nan, axis.places)
    axis, rows = axis.in_order()
    if np.count_nonzero(~np.isnan(y[rows])) < 2:
        raise FitError(f"y: {name!r:.60} has fewer than two values that can be used")
    if se is not None:
        se = np.nan_to_num(se[rows], nan=np.nanmedian(se))
    problem = Problem(options, family, name, axis, y[rows], se, levels, data.rows - len(rows))
    if options.count != "auto" and options.count > (most := len(problem.cuts) - 2):
        raise FitError(f"count: this data has room for {most} changes at most")
    return problem
