"""The `decomposition` fit's result. The model is that of Gelman and others (2013), section 21.2."""

import numpy as np
from scipy import sparse

from detector.baseline import DATES, Baseline, date_of, weekday_of
from detector.compiling import Floats, Ints
from detector.fits import results, serial
from detector.fits.decomposition.calendar import DATE_NAMES, WEEKDAYS
from detector.fits.decomposition.model import Model, Problem
from detector.fits.decomposition.parts import indicators
from detector.fits.results import Document, Fit, Progress

_Z = 1.959964
_QUARTER, _WANDER = 91, 4.0  # a change must be this many times the usual move over these days,
#                              unless that is more than twice the noise
_WEEKS_KEPT = 40  # places in the history at which a baseline has the week's shape


def run(problem: Problem, progress: Progress) -> Fit:
    """Fit it."""
    model, rng = Model(problem, progress), np.random.default_rng(problem.options.seed)
    fit, unit, days = model.fit, model.unit, model.days
    every, past = slice(model.x.shape[1]), problem.last - problem.first + 1
    mean = model.centre + unit * (model.x @ fit.mean[every])
    doubt, noise = unit**2 * fit.spread(model.x, every), unit**2 * fit.noise
    progress(0.8)
    components = {}
    for name, columns in model.where.items():
        x = model.x[:, columns]
        effect, variance = unit * (x @ fit.mean[columns]), unit**2 * fit.spread(x, columns)
        band = _band(effect + model.centre * (name == "trend"), variance, problem.log)
        share = problem.log and name != "trend"
        components[name] = {key: values[:past] - share for key, values in band.items()}
    observations = _band(mean, doubt + noise, problem.log)
    dates = np.datetime_as_string(days.astype("datetime64[D]")).tolist()
    absent = np.setdiff1d(np.arange(past), problem.days - problem.first)

    parameters, special = _draws(problem, model, rng)
    observed, rows = np.full(past, np.nan), problem.days - problem.first
    observed[rows[::-1]] = (np.exp(problem.y) if problem.log else problem.y)[::-1]
    result = {
        "y": problem.name,
        "log": problem.log,
        "rows_used": len(problem.y),
        "rows_dropped": problem.dropped,
        "diagnostics": _diagnose(problem, model, doubt[rows] / noise),
        "parameters": results.summarise_named(parameters),
        "special_days": results.summarise_named(special),
        "x": dates[:past],
        "components": components,
        "fitted": _band(mean[:past], doubt[:past], problem.log),
        "imputed": [
            {"x": dates[row], **{key: float(own[row]) for key, own in observations.items()}}
            for row in absent.tolist()
        ],
        "forecast": {"x": dates[past:], **{key: own[past:] for key, own in observations.items()}},
        "predictive_check": _check(problem, model, rng),
        "settings": {"baseline": _baseline(problem, model).model_dump(mode="json")},
    }
    named = {f"special_day[{name}]": draws for name, draws in special.items() if name[0].isalpha()}
    return Fit(result, parameters | named, observed)


def _band(mean: Floats, variance: Floats, log: bool) -> Document:
    reach = _Z * np.sqrt(variance.clip(min=0))
    band = {"mean": mean, "lower": mean - reach, "upper": mean + reach}
    return {key: np.exp(values) if log else values for key, values in band.items()}


def _on_weekdays(model: Model, days: Ints, groups: Ints, count: int) -> sparse.csr_array:
    """For each group of days, the mean of their special-day columns had they been weekdays."""
    members = indicators(groups, count).T
    sums = members @ model.special.own(days, weekend=False)
    return sparse.csr_array(sums / np.maximum(members.sum(axis=1), 1)[:, None])


def _draws(
    problem: Problem, model: Model, rng: np.random.Generator
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """Of the parameters, and of each special day's effect. On the log scale, effects are shares."""
    fit, count, where = model.fit, problem.options.draws, model.where
    normals = rng.standard_normal((len(fit.mean), count), np.float32)

    def effects(x: Floats | sparse.csr_array, columns: slice) -> Floats:
        root = np.asarray(x @ fit.root[columns], np.float32)
        drawn = model.unit * ((x @ fit.mean[columns])[:, None] + root @ normals)
        return np.asarray(np.expm1(drawn) if problem.log else drawn)

    freedom = max(len(problem.y) - fit.freedom, 3.0)
    parameters = {
        "sigma": model.unit * np.sqrt(fit.noise * freedom / rng.chisquare(freedom, count))
    }
    days = np.arange(problem.first, problem.last + 1)
    members = indicators(weekday_of(days), 7).T
    weekly = members @ model.x[: len(days), where["weekly"]] / members.sum(axis=1)[:, None]
    for name, drawn in zip(WEEKDAYS, effects(weekly, where["weekly"]), strict=True):
        parameters[f"weekday[{name}]"] = drawn
    others = problem.source_names[1:]
    offsets = effects(np.eye(len(others)), slice(model.x.shape[1], None))
    parameters |= {f"source[{name}]": drawn for name, drawn in zip(others, offsets, strict=True)}

    # A date's effect is of the days on which no floating holiday falls on it, if there are any.
    calendar = problem.calendar
    holidays = {name: np.intersect1d(own, days) for name, own in calendar.floating.items()}
    holidays = {name: own for name, own in holidays.items() if len(own)}
    free = np.setdiff1d(days, np.concatenate([days[:0], *holidays.values()]))
    free = np.union1d(free, days[~np.isin(date_of(days), date_of(free))])
    groups = [
        date_of(free),
        *(np.full(len(own), DATES + n) for n, own in enumerate(holidays.values())),
    ]
    x = _on_weekdays(
        model,
        np.concatenate([free, *holidays.values()]),
        np.concatenate(groups),
        DATES + len(holidays),
    )
    special = dict(zip([*DATE_NAMES, *holidays], effects(x, where["special_days"]), strict=True))
    for date in np.setdiff1d(np.arange(DATES), date_of(problem.days)):
        del special[DATE_NAMES[date]]
    fixed = ((name, DATE_NAMES[date]) for name, date in calendar.fixed.items())
    special |= {name: special[date] for name, date in fixed if date in special}
    return parameters, special


def _diagnose(problem: Problem, model: Model, leverage: Floats) -> Document:
    """Leaving a row out has a closed form, at the scales that all the rows gave."""
    misses, kept = model.residuals(), (1 - leverage * model.weights).clip(min=1e-3)
    left_out, sigma = misses / kept, model.unit * np.sqrt(model.fit.noise)
    coverage = float(np.mean(np.abs(left_out) * np.sqrt(kept) <= _Z * sigma))
    redundancy = serial.redundancy(misses[problem.sources == np.bincount(problem.sources).argmax()])
    failures, notes = [], []
    if not model.fit.settled:
        failures.append("The scales had not settled, so the split into parts may be off.")
    if coverage < 0.92 - 0.65 / np.sqrt(len(misses)):
        failures.append(f"The 95% intervals hold only {coverage:.0%} of the days left out.")
    if redundancy > 2:
        notes.append(
            "The residuals are correlated from day to day, so the parts' intervals are narrower "
            "than they should be."
        )
    if outliers := int((model.weights < 0.5).sum()):
        notes.append(f"Outliers given little weight: {outliers:,}.")
    if "yearly" not in model.where:
        notes.append("There are under two years of data, so the yearly season is in the trend.")
    return results.diagnosis(
        failures,
        notes,
        loo_r2=1 - float(left_out.var() / problem.y.var()) if problem.y.var() else None,
        loo_rmse=float(np.sqrt(np.mean(left_out**2))),
        loo_coverage=coverage,
        effective_parameters=model.fit.freedom,
        residual_redundancy=redundancy,
        outliers=outliers,
    )


def _check(problem: Problem, model: Model, rng: np.random.Generator) -> Document:
    rows, fit = results.spread_rows(len(problem.y), 3000), model.fit
    coefficients = fit.mean[:, None] + fit.root @ rng.normal(size=(len(fit.mean), 60))
    standard = rng.normal(model.rows[rows] @ coefficients, np.sqrt(fit.noise)).T
    both = np.vstack([problem.y[rows], model.centre + model.unit * standard])
    both = np.exp(both) if problem.log else both
    return results.predictive_check(both[0], both[1:])


def _wander(model: Model, problem: Problem) -> float:
    """The least move of the level that is out of the ordinary."""
    days = np.arange(problem.first, problem.last + 1)
    level = model.effect("trend", days) + model.effect("short_term", days)
    reach = min(_QUARTER, len(days) // 4)
    moves = np.abs(level[reach:] - level[:-reach])
    return min(_WANDER * float(np.median(moves)), 2 * model.unit * model.fit.noise**0.5)


def _baseline(problem: Problem, model: Model) -> Baseline:
    """What the calendar does to the series, at the sizes that it had at the end of the data."""
    last, calendar = problem.last, problem.calendar
    starts = np.unique(np.linspace(problem.first, last - 6, _WEEKS_KEPT).astype(np.int64))
    starts = starts[:: -max(len(starts) * 300 // (last - problem.first), 1)][::-1]
    year = np.arange(last - 365, last + 1)

    def weekly(start: int) -> Floats:  # over the year up to a week, since weekends have a season
        days = np.arange(max(start + 7 - 364, problem.first), start + 7)
        weekdays = weekday_of(days)
        return np.bincount(weekdays, model.effect("weekly", days)) / np.bincount(weekdays)

    season, ahead = np.zeros(DATES), np.arange(last + 1, last + 1 + 4 * 366)
    if "yearly" in model.where:
        dates, order = date_of(year), date_of(year).argsort()
        season = np.interp(np.arange(DATES), dates[order], model.effect("yearly", year)[order])
    special, coefficients = model.special, model.unit * model.fit.mean[model.where["special_days"]]
    ahead = ahead[np.unique(date_of(ahead), return_index=True)[1]]
    by_date = [
        season + special.columns(ahead, off, holidays=False) @ coefficients for off in (False, True)
    ]
    near = [days + shift for days in calendar.floating.values() for shift in (-1, 0, 1)]
    days = np.unique(np.concatenate([ahead[:0], *near]))
    days = days[days > last - 20 * 366]
    extra = (
        (special.columns(days) - special.columns(days, holidays=False)) @ coefficients
        if len(days)
        else days
    )
    matters = np.abs(extra) > 0.3 * model.unit * np.sqrt(model.fit.noise)
    digits = 3 - int(np.floor(np.log10(model.unit * np.sqrt(model.fit.noise) * 10)))
    return Baseline(
        log=problem.log,
        wander=round(_wander(model, problem), digits),
        weekend=calendar.weekend,
        weeks=tuple(
            (max(start - 175, problem.first), tuple(weekly(start).round(digits)))
            for start in starts.tolist()
        ),
        dates=tuple(by_date[0].round(digits)),
        weekend_dates=tuple(by_date[1].round(digits)),
        holidays=tuple(zip(days[matters].tolist(), extra[matters].round(digits), strict=True)),
    )
