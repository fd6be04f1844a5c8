"""The `tune` fit: the stream settings that would have predicted a history best."""

from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from pydantic import Field, ValidationError

from detector.baseline import Baseline
from detector.compiling import Floats, Ints
from detector.errors import FitError
from detector.fits import results, serial
from detector.fits.columns import DAY, Axis, ColumnName, Columns
from detector.fits.results import Document, Fit, Levels, Options, Progress
from detector.models.base import WARMUP
from detector.online import Detector
from detector.priors import PRIORS
from detector.results import Change
from detector.series import NO_TIMES, as_numbers, wall_clock
from detector.settings import Settings, Timezone

_MARGIN = 3.0  # the log evidence by which any other choice must beat the default
_FOR_A_FITTED_NUMBER = 2.0  # and more for each number that was itself taken from the history
_SHORTER = 2.5  # a run length may be this much shorter than the gaps between the changes it finds
_FORECASTS = 150  # places at which the chosen settings' forecast is kept


class TuneOptions(Options):
    """A stream's model, prior, run length and cycle, chosen by predictive evidence."""

    y: ColumnName | None = Field(None, description="The column of values.")
    x: ColumnName | None = Field(None, description="The column of times.")
    levels: Levels | None = Field(None, description="The categories, if y has them.")
    baseline: Baseline | None = Field(None, description="One that the stream has, and keeps.")
    timezone: Timezone = "UTC"


@dataclass
class Problem:
    """The rows in order of x. Categories are given as their places among the levels."""

    options: TuneOptions
    name: str
    axis: Axis
    y: Floats
    levels: list[str] | None
    dropped: int

    @property
    def times(self) -> Floats:
        """Unix seconds, if x is dates or large enough to be."""
        places = self.axis.places
        return places if self.axis.dated or 3e8 < places[0] <= places[-1] < 1e11 else NO_TIMES


def prepare(data: Columns, options: TuneOptions) -> Problem:
    """Rows with no x are dropped."""
    name, levels = data.choose_y(options.y, options.x), None
    if options.levels or data.is_text("y", name):
        levels, y = data.categories(name, options.levels)
    else:
        y = data.read("y", name, as_numbers)
    axis, rows = data.axis(options.x, options.timezone).in_order()
    if np.count_nonzero(~np.isnan(y[rows])) < 2 * WARMUP:
        raise FitError(f"y: tuning needs {2 * WARMUP} values or more")
    problem = Problem(options, name, axis, y[rows], levels, data.rows - len(rows))
    if options.baseline and (levels or not len(problem.times)):
        raise FitError("baseline: this is for numbers that have times")
    return problem


@dataclass
class _Trial:
    """Some settings' run over the history."""

    choices: Document
    evidence: float
    changes: list[Change]


class _Contest:
    """Each candidate predicts the same points, each from those before it."""

    def __init__(self, problem: Problem, progress: Progress) -> None:
        self._problem, self._progress = problem, progress
        self.trials: list[_Trial] = []
        self._scored = np.flatnonzero(~np.isnan(problem.y))[WARMUP:]
        # A density is scored as the chance of a value's rounding step, which is at most 1.
        steps = np.diff(np.unique(problem.y[~np.isnan(problem.y)]))
        self._step = float(np.log(steps.min())) if len(steps) else 0.0

    def settings(self, choices: Document) -> Settings:
        given = self._problem.options
        levels = given.levels or self._problem.levels
        fixed: Document = {"levels": levels, "baseline": given.baseline, "timezone": given.timezone}
        return Settings(**fixed | choices)

    def enter(self, choices: Document) -> _Trial:
        choices = {name: value for name, value in choices.items() if value is not None}
        for trial in self.trials:
            if trial.choices == choices:
                return trial
        detector, problem = Detector(self.settings(choices)), self._problem
        logs, changes = detector.log_predictive(problem.y, problem.times)
        if detector.settings.model in ("auto", "gaussian", "linear"):
            logs = np.minimum(logs + self._step, 0.0)
        self.trials.append(trial := _Trial(choices, float(logs[self._scored].sum()), changes))
        self._progress(len(self.trials) / (len(self.trials) + 8))
        return trial

    def best(self, holder: _Trial, rivals: list[Document], margin: float = _MARGIN) -> _Trial:
        """The holder, unless a rival is plainly better."""
        trials = [self.enter(holder.choices | rival) for rival in rivals]
        winner = max(trials, key=lambda trial: trial.evidence, default=holder)
        return winner if winner.evidence > holder.evidence + margin else holder


def _models(problem: Problem, values: Floats) -> list[str]:
    if problem.levels:
        return ["categorical"]
    if problem.options.baseline:
        return ["auto", "gaussian", "linear"]
    if np.isin(values, (0, 1)).all():
        return ["bernoulli"]
    counts = ((values >= 0) & (values <= 1e12) & (values % 1 == 0)).all()
    return ["auto", "gaussian", "linear", *["poisson"] * int(counts)]


def _periods(problem: Problem) -> list[Any]:
    times = problem.times
    clock = wall_clock(times, problem.options.timezone)
    clock = clock if len(times) else np.arange(len(problem.y), dtype=float)
    if not (cycle := serial.find_cycle(clock, problem.y, dated=len(times) > 0)):
        return []
    named = {DAY: "day", 7 * DAY: "week"} if len(times) else {}
    return [named.get(round(cycle.period), float(np.clip(cycle.period, 1e-3, 1e10)))]


def _fitted_prior(problem: Problem, trial: _Trial) -> Document | None:
    """The prior that the history's own regimes look drawn from, by their moments."""
    if np.nanmax(np.abs(problem.y)) > 1e50:
        return None
    bounds = sorted({0, *(change.index for change in trial.changes), len(problem.y)})
    regimes = [problem.y[start:stop] for start, stop in pairwise(bounds)]
    regimes = [own[~np.isnan(own)] for own in regimes if np.count_nonzero(own == own) > 1]
    means, model = np.array([own.mean() for own in regimes]), trial.choices["model"]
    mean, spread = float(means.mean()), float(means.var(ddof=1)) if len(means) > 2 else 0.0
    noise = float(np.median([own.var(ddof=1) for own in regimes]))
    if not spread > 0:
        return None
    if model == "gaussian":
        prior = {"mu": mean, "kappa": noise / spread, "alpha": 3.0, "beta": 3 * noise}
    elif model == "poisson":
        prior = {"alpha": mean**2 / spread, "beta": mean / spread}
    elif model == "bernoulli":
        weight = max(mean * (1 - mean) / spread - 1, 1.0)
        prior = {"alpha": mean * weight, "beta": (1 - mean) * weight}
    else:
        return None
    try:
        return PRIORS[model].model_validate(prior).model_dump()
    except ValidationError:  # beyond what a stream accepts
        return None


def run(problem: Problem, progress: Progress) -> Fit:
    """Choose the cycle, then the model with its prior, then the run length."""
    values, contest = problem.y[~np.isnan(problem.y)], _Contest(problem, progress)

    def with_prior(trial: _Trial) -> _Trial:
        if problem.options.baseline or not (prior := _fitted_prior(problem, trial)):
            return trial
        return contest.best(trial, [{"prior": prior}], _MARGIN + _FOR_A_FITTED_NUMBER * len(prior))

    first, *others = _models(problem, values)
    usual = Settings().expected_runlength
    best = contest.enter({"model": first, "expected_runlength": usual})
    if first == "auto" and not problem.options.baseline:
        best = contest.best(best, [{"period": period} for period in _periods(problem)])
    plain = [contest.enter({"model": model, "expected_runlength": usual}) for model in others]
    rivals = [with_prior(trial).choices | {"period": None} for trial in plain]
    best = with_prior(best) if not others else contest.best(best, rivals)
    lengths = usual * 2.0 ** np.arange(-4, max(np.log2(2 * len(values) / usual), 2))
    on_grid = [contest.enter(best.choices | {"expected_runlength": n}) for n in lengths.tolist()]
    # Short runs also predict well by papering over a poor fit, and would then raise false alarms.
    borne_out = [
        trial.choices
        for length, trial in zip(lengths, on_grid, strict=True)
        if length >= min(usual, len(values) / (len(trial.changes) + 1) / _SHORTER)
    ]
    best = contest.best(best, borne_out, _MARGIN / 3)

    # The run length's posterior, under a prior that is flat in its log.
    rng, evidence = np.random.default_rng(problem.options.seed), [t.evidence for t in on_grid]
    fine = np.geomspace(lengths[0], lengths[-1], 1000)
    chances = np.exp(np.interp(np.log(fine), np.log(lengths), evidence) - max(evidence))
    draws = {
        "expected_runlength": rng.choice(fine, problem.options.draws, p=chances / chances.sum())
    }
    settings = contest.settings(best.choices)
    fitted = _forecasts(problem, settings)
    chosen = {"model", "expected_runlength", "prior", "period", "levels"}
    chosen |= problem.options.model_fields_set & {"timezone"}
    result = {
        "y": problem.name,
        "rows_used": len(problem.y),
        "rows_dropped": problem.dropped,
        "diagnostics": _diagnose(problem, best, contest.trials[0], fitted),
        "settings": settings.model_dump(mode="json", include=chosen),
        "changes": [_change(problem, change) for change in best.changes],
        "parameters": results.summarise_named(draws),
        "candidates": [
            {
                "settings": trial.choices,
                "log_evidence": trial.evidence - best.evidence,
                "changes": len(trial.changes),
            }
            for trial in sorted(contest.trials, key=lambda trial: -trial.evidence)
        ],
        "levels": problem.levels,
        "x": problem.axis.show(problem.axis.places),
        "fitted": fitted,
    }
    return Fit(result, draws, problem.y)


def _change(problem: Problem, change: Change) -> Document:
    fields = {k: v for k, v in asdict(change).items() if not k.endswith("timestamp")}
    x = problem.axis.show(problem.axis.places[[change.index]])[0]
    return fields | {"x": x, "relative_change": change.relative_change}


def _forecasts(problem: Problem, settings: Settings) -> Document:
    """Some rows' forecasts, each made before its value was seen."""
    present: Ints = np.flatnonzero(~np.isnan(problem.y))[WARMUP:]
    rows, detector = present[results.spread_rows(len(present), _FORECASTS)], Detector(settings)
    found = []
    for start, stop in pairwise([0, *rows.tolist()]):
        detector.update_encoded(problem.y[start:stop].copy(), problem.times[start:stop].copy())
        if (forecast := detector.forecast()) and forecast.interval:
            found.append((stop, forecast.mean, *forecast.interval))
    index, mean, lower, upper = np.array(found).reshape(-1, 4).T.copy()
    return {"index": index.astype(np.int64), "mean": mean, "lower": lower, "upper": upper}


def _diagnose(problem: Problem, best: _Trial, default: _Trial, fitted: Document) -> Document:
    seen, failures, notes = problem.y[fitted["index"]], [], []
    inside = (fitted["lower"] <= seen) & (seen <= fitted["upper"])
    coverage = float(inside.mean()) if len(seen) else None
    if coverage is not None and coverage < 0.85 - 0.65 / np.sqrt(len(seen)):
        failures.append(
            f"Even the best settings' 95% forecasts hold only {coverage:.0%} of points."
        )
    if best is default:
        notes.append("Nothing predicted this history plainly better than the defaults.")
    gain = best.evidence - default.evidence
    figures = {"log_evidence": best.evidence, "gain_over_default": gain, "coverage": coverage}
    return results.diagnosis(failures, notes, **figures)
