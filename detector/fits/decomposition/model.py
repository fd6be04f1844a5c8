"""The options of `decomposition`, its data, and the fitted model."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field
from scipy import ndimage, sparse

from detector.baseline import date_of, weekday_of
from detector.compiling import Floats, Ints
from detector.errors import FitError, ObservationError
from detector.fits.columns import ColumnName, Columns, as_codes, levels_in
from detector.fits.decomposition.calendar import Calendar
from detector.fits.decomposition.parts import Part, SpecialDays, indicators, smooth_parts
from detector.fits.decomposition.regression import Regression, regress
from detector.fits.results import Options, Progress
from detector.series import as_numbers
from detector.settings import Timezone

YEARS_AHEAD = 15  # that a baseline knows the holidays for
_FEWEST_DAYS, _MOST_DAYS, _MOST_SOURCES = 28, 73_000, 20
_PROMINENT = 40  # special days, at most
_WILD = 5.0  # a day this many usual distances from its weekday's median may be an accident
_FAR = 3.5  # a residual of more sd than this has its weight cut, as under a heavy-tailed noise


class DecompositionOptions(Options):
    """A daily series as trend, seasons, weekdays and special days."""

    y: ColumnName | None = Field(None, description="The column of values.")
    x: ColumnName | None = Field(None, description="The column of dates.")
    country: str | None = Field(
        None, pattern=r"^[A-Za-z]{2,3}(-\w{1,30})?$", description="Whose holidays: US, DE-BY."
    )
    source: ColumnName | None = Field(None, description="A column naming where each row is from.")
    log: bool | None = Field(None, description="Fit logs. Left out, if all values are positive.")
    balanced: bool = Field(False, description="Special days sum to zero with their neighbours.")
    horizon: int = Field(28, ge=0, le=1830, description="Days to forecast.")
    timezone: Timezone = "UTC"


@dataclass
class Problem:
    """The rows that have a value, in order of their days. `y` is in logs if `log` is set."""

    options: DecompositionOptions
    name: str
    days: Ints
    y: Floats
    log: bool
    sources: Ints
    source_names: list[str]
    calendar: Calendar
    first: int  # these two count rows whose value is missing too
    last: int
    dropped: int


def prepare(data: Columns, options: DecompositionOptions) -> Problem:
    """Rows with no date, value or source are dropped. The fit fills in every day."""
    if options.x is None:
        raise FitError("x: name the column of dates")
    name = data.choose_y(options.y, options.x, options.source)
    y, axis = data.read("y", name, as_numbers), data.axis(options.x, options.timezone)
    names, sources = [""], np.zeros(len(y))
    if options.source:
        names = data.read("source", options.source, levels_in)
        if len(names) > _MOST_SOURCES:
            raise FitError(f"source: there are {len(names):,}, and the limit is {_MOST_SOURCES}")
        sources = data.read("source", options.source, lambda column: as_codes(column, names))
    axis, rows = axis.in_order()
    try:
        every = axis.days()
    except ObservationError:
        raise FitError(f"x: {options.x!r:.60} must hold dates, or Unix seconds") from None
    whole = ~np.isnan(y[rows] + sources[rows])
    days, y, codes = every[whole], y[rows][whole], sources[rows][whole].astype(np.int64)
    _check_days(days, codes, options)
    if every[-1] - every[0] > _MOST_DAYS:
        raise FitError(f"x: the dates span more than {_MOST_DAYS:,} days")
    log = bool((y > 0).all()) if options.log is None else options.log
    if log and (y <= 0).any():
        raise FitError(f"log: {name!r:.60} has values that are not above zero")
    if not log and np.abs(y).max() > 1e100:
        raise FitError(f"y: {name!r:.60} has values beyond 1e100: rescale them")
    first, last = int(every[0]), int(every[-1])
    calendar = Calendar.of(options.country, first - 14, last + 366 * YEARS_AHEAD)
    y, dropped = np.log(y) if log else y, data.rows - len(y)
    return Problem(options, name, days, y, log, codes, names, calendar, first, last, dropped)


def _check_days(days: Ints, sources: Ints, options: DecompositionOptions) -> None:
    keys = np.sort(days * _MOST_SOURCES + sources)
    if len(twice := keys[1:][keys[1:] == keys[:-1]]):
        day = np.datetime64(int(twice[0] // _MOST_SOURCES), "D")
        raise FitError(
            f"x: {options.x!r:.60} has more than one row for {day}. This fit takes dates, with "
            "one row a day from each `source`"
        )
    if len(np.unique(days)) < _FEWEST_DAYS:
        raise FitError(f"y: this fit needs values for {_FEWEST_DAYS} days or more")


def _trust(problem: Problem) -> Floats:
    """Little weight for a wild day, unless it is a holiday or its date is wild in other years too.

    A fit would take such a day, an outage say, for its date's effect.
    """
    days, off = problem.days, np.zeros(len(problem.y))
    groups = weekday_of(days) * _MOST_SOURCES + problem.sources
    for group in np.unique(groups):
        own = problem.y[groups == group]
        off[groups == group] = own - ndimage.median_filter(own, min(9, len(own)), mode="mirror")
    off /= _WILD * np.quantile(np.abs(off), 0.8) or np.inf
    calendar, dates = problem.calendar, date_of(days)
    holidays = np.concatenate([days[:0], *calendar.floating.values()])
    known = np.isin(days, holidays[:, None] + np.arange(-1, 2)) | np.isin(
        dates, [*calendar.fixed.values()]
    )
    alike = np.where(off > 0, *(np.bincount(dates, sign * off > 0.3)[dates] for sign in (1, -1)))
    recurs = alike > np.maximum(np.bincount(dates)[dates] / 3, len(problem.source_names))
    return np.where(known | recurs, 1.0, np.maximum(np.abs(off), 1.0) ** -4)


class Model:
    """Fitted twice: the first pass shows which special days are prominent, and the outliers."""

    def __init__(self, problem: Problem, progress: Progress) -> None:
        first, last, calendar = problem.first, problem.last, problem.calendar
        self.days = np.arange(first, last + problem.options.horizon + 1)
        self.special = SpecialDays(calendar, first, last, problem.options.balanced)
        self.centre, self.unit = (
            float(problem.y.mean()),
            max(float(problem.y.std()), 1e-9 * abs(float(problem.y[0]))) or 1.0,
        )
        self._problem = problem
        smooth = smooth_parts(first, last, int(self.days[-1]), calendar.weekend)
        smooth_columns = [sparse.csr_array(part.columns(self.days)) for part in smooth]

        def fit(weights: Floats, scales: Floats, rounds: int) -> Regression:
            special = self.special.part()
            self._arrange([*smooth, special], [*smooth_columns, special.columns(self.days)])
            return self._regress(weights, scales, rounds)

        self.weights = _trust(problem)
        self.fit = fit(self.weights, np.empty(0), 6)
        progress(0.3)
        plain = self.where["special_days"]
        sizes = np.abs(self.fit.mean[plain]) / np.sqrt(self.fit.noise)
        self.special.prominent = np.sort(np.argsort(-sizes)[: min(_PROMINENT, (sizes > 1).sum())])
        marked = self.special.own(problem.days)[:, self.special.prominent].sum(axis=1) > 0
        far = np.abs(self.residuals()) / (_FAR * self.unit * np.sqrt(self.fit.noise))
        self.weights = np.minimum(self.weights, np.where(marked, 1.0, np.maximum(far, 1.0) ** -2))
        self.fit = fit(self.weights, self.fit.scales, 40)
        progress(0.7)

    def _arrange(self, parts: list[Part], columns: list[sparse.csr_array]) -> None:
        self.parts, self.where, stop = parts, dict[str, slice](), 0
        for part, own in zip(parts, columns, strict=True):
            start = self.where[part.component].start if part.component in self.where else stop
            self.where[part.component] = slice(start, stop := stop + own.shape[1])
        self.x = sparse.hstack(columns, format="csr")
        problem = self._problem
        offsets = indicators(problem.sources, len(problem.source_names))[:, 1:]
        self.rows = sparse.hstack([self.x[problem.days - problem.first], offsets], format="csr")

    def _regress(self, weights: Floats, known: Floats, rounds: int) -> Regression:
        offsets = np.full((len(self._problem.source_names) - 1, 1), 100.0)
        blocks = [part.patterns for part in self.parts]
        patterns = sparse.block_diag(
            [sparse.csr_array(b) for b in (*blocks, offsets)], format="csr"
        )
        each = [np.broadcast_to(part.hurdles, part.patterns.shape[1]) for part in self.parts]
        hurdles = np.append(np.concatenate(each), 0.0)
        scales = np.where(hurdles > 0, 0.02, 1.0)
        scales[: len(known[:-1])] = known[:-1].clip(min=1e-6)
        y = (self._problem.y - self.centre) / self.unit
        return regress(self.rows, y, weights, patterns, scales, hurdles, rounds)

    def residuals(self) -> Floats:
        """Each row's distance from the fit."""
        return np.asarray(self._problem.y - self.centre - self.unit * (self.rows @ self.fit.mean))

    def effect(self, component: str, days: Ints) -> Floats:
        """One component's mean on any days that its basis reaches."""
        own = [part.columns(days) for part in self.parts if part.component == component]
        x = sparse.hstack([sparse.csr_array(block) for block in own])
        return np.asarray(self.unit * (x @ self.fit.mean[self.where[component]]))
