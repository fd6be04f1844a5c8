"""The `ordinal` fit: regression for an outcome whose levels have an order and no scale."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from scipy.special import expit

from detector.compiling import Floats, Ints
from detector.errors import FitError
from detector.fits import results, sampler
from detector.fits.columns import ColumnName, Columns
from detector.fits.cumulative import CumulativeLogit
from detector.fits.predictors import MOST_COEFFICIENTS, Predictor, design
from detector.fits.results import Document, Fit, Levels, Options, Progress, Scale
from detector.priors import Frozen

_COEFFICIENT_SD = 2.5  # for one sd of a number, or for one category against another
_MOST_R_HAT, _LEAST_EFFECTIVE = 1.01, 400
_CURVES = 12  # predictors that are predicted along

Names = Annotated[tuple[ColumnName, ...], Field(max_length=MOST_COEFFICIENTS)]


class OrdinalPriors(Frozen):
    """Gaussian about zero. The cutpoints' applies with the predictors centred, as in brms."""

    cutpoint_sd: Scale = 3.0
    coefficient_sd: Scale | dict[ColumnName, Scale] = Field(
        {}, description="For all, or by predictor or term. Left out, it scales with the predictor."
    )


class OrdinalOptions(Options):
    """Cumulative-logit regression."""

    y: ColumnName | None = Field(None, description="The outcome's column.")
    levels: Levels | None = Field(None, description="From low to high. Text needs them.")
    predictors: Names | None = Field(None, description="Columns. Left out, all the others.")
    categorical: Names = Field((), description="Predictors whose numbers are codes of categories.")
    priors: OrdinalPriors = OrdinalPriors()
    predict: tuple[dict[ColumnName, float | str | bool], ...] = Field(
        (), max_length=1000, description="New rows, each with a value for every predictor."
    )
    along: ColumnName | None = Field(
        None, description="Also predict along this predictor, with the others at typical values."
    )


@dataclass
class Problem:
    """The complete rows. `values` and `new` have a row of encoded values for each predictor."""

    options: OrdinalOptions
    name: str
    levels: list[str]
    y: Ints
    predictors: list[Predictor]
    values: Floats
    new: Floats
    dropped: int

    @property
    def terms(self) -> list[str]:
        """The names of the coefficients."""
        return [term for predictor in self.predictors for term in predictor.terms]


def prepare(data: Columns, options: OrdinalOptions) -> Problem:
    """A row is dropped if its outcome or any predictor is missing."""
    name = data.choose_y(options.y, *options.predictors or ())
    levels, y = data.categories(name, options.levels)
    if not options.levels and data.is_text("y", name):
        found = ", ".join(f"{level!r:.30}" for level in levels)
        raise FitError(f"levels: give the order, from low to high, of {found}")
    names = data.names if options.predictors is None else options.predictors
    if name in (options.predictors or ()) or len(set(names)) < len(names):
        raise FitError("predictors: each may be given once, and the outcome is not one")
    predictors = [
        Predictor.of(data, own, own in options.categorical) for own in names if own != name
    ]
    values = np.array([data.read("predictors", each.name, each.encode) for each in predictors])
    values = values.reshape(len(predictors), len(y))
    whole = ~np.isnan(y) & ~np.isnan(values).any(axis=0)
    if not whole.any():
        raise FitError("no row has both the outcome and every predictor")
    for each, own in zip(predictors, values[:, whole], strict=True):
        if not 1e-100 < np.ptp(own) < 1e100:
            raise FitError(f"predictors: {each.name!r:.60} does not vary, or is out of range")
    new, dropped = _new_rows(predictors, options), len(y) - int(whole.sum())
    outcome = y[whole].astype(np.int64)
    problem = Problem(options, name, levels, outcome, predictors, values[:, whole], new, dropped)
    _check_names(problem)
    return problem


def _new_rows(predictors: list[Predictor], options: OrdinalOptions) -> Floats:
    names = [each.name for each in predictors]
    for number, row in enumerate(options.predict):
        if odd := sorted(set(row) ^ set(names)):
            fault = "is not a predictor" if odd[0] in row else "is missing"
            raise FitError(f"predict: row {number}: {odd[0]!r:.60} {fault}")
    if not (options.predict and predictors):
        return np.empty((len(predictors), len(options.predict)))
    new = Columns({name: [row[name] for row in options.predict] for name in names})
    return np.array([new.read("predict", each.name, each.encode) for each in predictors])


def _check_names(problem: Problem) -> None:
    options, names, terms = problem.options, [p.name for p in problem.predictors], problem.terms
    if len(terms) > MOST_COEFFICIENTS:
        raise FitError(f"predictors: {len(terms)} coefficients are more than {MOST_COEFFICIENTS}")
    if len(set(terms)) < len(terms) or any(term.startswith("cutpoint") for term in terms):
        raise FitError("predictors: rename the column whose name is also a parameter's")
    sds = options.priors.coefficient_sd
    named: dict[str, set[Any]] = {
        "priors.coefficient_sd": set(sds if isinstance(sds, dict) else ()) - set(terms),
        "categorical": set(options.categorical),
        "along": {options.along} - {None},
    }
    for option, given in named.items():
        if unknown := given - set(names):
            raise FitError(f"{option}: {min(map(str, unknown))!r:.60} is not a predictor")


def _prior_sds(problem: Problem, x: Floats) -> Floats:
    given, sds = problem.options.priors.coefficient_sd, []
    owners = [(term, each) for each in problem.predictors for term in each.terms]
    for (term, each), values in zip(owners, x, strict=True):
        spread = np.ptp(values) if len(np.unique(values)) <= 2 else values.std()
        own = given.get(term, given.get(each.name)) if isinstance(given, dict) else given
        sds.append(own or _COEFFICIENT_SD / (spread or 1.0))
    return np.array(sds)


def run(problem: Problem, progress: Progress) -> Fit:
    """Fit it."""
    options, cuts = problem.options, len(problem.levels) - 1
    x, rng = design(problem.predictors, problem.values), np.random.default_rng(options.seed)
    means, sds, priors = x.mean(axis=1), x.std(axis=1), _prior_sds(problem, x)
    sds[sds == 0] = 1.0  # a category that only dropped rows had
    standard = (x - means[:, None]) / sds[:, None]
    model = CumulativeLogit(standard, problem.y, cuts + 1, options.priors.cutpoint_sd, priors * sds)
    found = sampler.sample(model.density, *model.laplace(), options.draws, rng, progress)
    theta = model.constrain(found.draws.reshape(len(found.draws), -1).T).T
    theta[cuts:] /= sds[:, None]
    theta[:cuts] += means @ theta[cuts:]

    names = [*(f"cutpoint[{cut}]" for cut in range(cuts)), *problem.terms]
    draws, chains = dict(zip(names, theta, strict=True)), theta.reshape(found.draws.shape)
    parameters = results.summarise_named(draws)
    checks = zip(sampler.effective_size(chains), sampler.r_hat(chains), strict=True)
    for summary, (effective, r_hat) in zip(parameters.values(), checks, strict=True):
        summary |= {"ess": float(effective), "r_hat": float(r_hat)}
    curved = [each.name for each in problem.predictors[:_CURVES]] + [options.along]
    curves = {
        each.name: _predict(problem, theta, _along(problem, number))
        for number, each in enumerate(problem.predictors)
        if each.name in curved
    }
    result = {
        "y": problem.name,
        "levels": problem.levels,
        "rows_used": len(problem.y),
        "rows_dropped": problem.dropped,
        "diagnostics": _diagnose(problem, found, parameters, model.counts, priors),
        "parameters": parameters,
        "predictions": _predict(problem, theta, problem.new) + curves.get(options.along or "", []),
        "curves": curves,
        "observed": {
            each.name: _observed(problem, n) for n, each in enumerate(problem.predictors[:_CURVES])
        },
        "predictive_check": _check(problem, x, theta, rng),
    }
    return Fit(result, draws)


def _along(problem: Problem, number: int) -> Floats:
    span = problem.predictors[number].span(problem.values[number])
    typical = map(Predictor.typical, problem.predictors, problem.values)
    rows = np.array(list(typical))[:, None].repeat(len(span), axis=1)
    rows[number] = span
    return rows


def _predict(problem: Problem, theta: Floats, rows: Floats) -> list[Document]:
    cuts, predictions = len(problem.levels) - 1, []
    for values, terms in zip(rows.T.tolist(), design(problem.predictors, rows).T, strict=True):
        chances = np.diff(expit(theta[:cuts] - terms @ theta[cuts:]), axis=0, prepend=0, append=1)
        band, shown = results.band(chances), zip(problem.predictors, values, strict=True)
        predictions.append(
            {
                "row": {each.name: each.show(value) for each, value in shown},
                "probabilities": band["mean"].tolist(),
                "intervals": np.column_stack([band["lower"], band["upper"]]).tolist(),
            }
        )
    return predictions


def _observed(problem: Problem, number: int) -> list[Document]:
    """The levels' shares in the data, at each value of a predictor or in each tenth of it."""
    predictor, values, found = problem.predictors[number], problem.values[number], []
    edges = predictor.span(values)
    if not predictor.levels and len(edges) > 12:
        edges = np.quantile(values, np.arange(10) / 10)
    groups = edges.searchsorted(values, "right")
    for group in np.unique(groups):
        own = problem.y[groups == group]
        shares = np.bincount(own, minlength=len(problem.levels)) / len(own)
        value = predictor.show(float(np.median(values[groups == group])))
        found.append({"value": value, "rows": len(own), "shares": shares.tolist()})
    return found


def _check(problem: Problem, x: Floats, theta: Floats, rng: np.random.Generator) -> Document:
    rows, cuts = results.spread_rows(len(problem.y), 5000), len(problem.levels) - 1
    some = theta[:, results.spread_rows(theta.shape[1], 100)]
    latent = some[cuts:].T @ x[:, rows] + rng.logistic(size=(some.shape[1], len(rows)))
    copies = np.array(
        [own.searchsorted(row) for own, row in zip(some[:cuts].T, latent, strict=True)]
    )
    return results.predictive_check(problem.y[rows].astype(float), copies, problem.levels)


def _diagnose(
    problem: Problem, found: sampler.Sample, parameters: Document, counts: Any, priors: Floats
) -> Document:
    effective = min(summary["ess"] for summary in parameters.values())
    r_hat = max(summary["r_hat"] for summary in parameters.values())
    failures, notes = [], []
    if r_hat > _MOST_R_HAT:
        failures.append(f"The chains disagree: R-hat is {r_hat:.3f}. Ask for more draws.")
    if effective < _LEAST_EFFECTIVE:
        failures.append(f"There are only {effective:.0f} effective draws. Ask for more draws.")
    if found.divergences:
        failures.append(f"{found.divergences} trajectories diverged. Use tighter priors.")
    for level in np.array(problem.levels)[counts == 0].tolist():
        notes.append(f"No row has the level {level!r}, so the prior sets the cutpoints beside it.")
    for term, prior in zip(problem.terms, priors, strict=True):
        if parameters[term]["sd"] > 0.3 * prior:
            notes.append(
                f"The size of {term!r} rests on its prior. The data says little about it, or it "
                "separates the levels, or another predictor repeats it."
            )
    figures = {"acceptance": found.acceptance, "divergences": found.divergences}
    return results.diagnosis(failures, notes, ess=effective, r_hat=r_hat, **figures)
