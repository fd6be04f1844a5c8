"""Offline Bayesian fits of a whole table. docs/fits.md describes each.

>>> counts = [4, 5, 3, 6, 4, 5, 4, 6, 0, 1, 0, 0, 1, 0, 1, 0]
>>> found = fit("changepoints", {"y": counts}, family="poisson", count=1)
>>> found.result["changes"][0]["index"]
8
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from pydantic import ValidationError

from detector.errors import FitError
from detector.fits import ordinal, tune
from detector.fits.changepoints import fit as changepoints
from detector.fits.changepoints import problem as changepoints_problem
from detector.fits.columns import Columns, Data
from detector.fits.decomposition import fit as decomposition
from detector.fits.decomposition import model as decomposition_model
from detector.fits.results import Fit, Options, Progress
from detector.settings import explain

__all__ = ["KINDS", "Fit", "KindName", "Options", "check", "fit", "parse_options", "warm_up"]

KindName = Literal["changepoints", "ordinal", "decomposition", "tune"]


class Kind(NamedTuple):
    """A fit: its options, the step that checks the data against them, and the work."""

    options: type[Options]
    prepare: Callable[[Columns, Any], Any]
    run: Callable[[Any, Progress], Fit]


KINDS: dict[str, Kind] = {
    "changepoints": Kind(
        changepoints_problem.ChangepointsOptions, changepoints_problem.prepare, changepoints.run
    ),
    "ordinal": Kind(ordinal.OrdinalOptions, ordinal.prepare, ordinal.run),
    "decomposition": Kind(
        decomposition_model.DecompositionOptions, decomposition_model.prepare, decomposition.run
    ),
    "tune": Kind(tune.TuneOptions, tune.prepare, tune.run),
}


def parse_options(kind: str, options: dict[str, Any]) -> Options:
    """A kind's options, with an error that names each bad one."""
    if kind not in KINDS:
        raise FitError(f"kind: {kind!r:.60} is not one of {', '.join(KINDS)}")
    try:
        return KINDS[kind].options.model_validate(options)
    except ValidationError as error:
        raise FitError(explain(error)) from None


def check(kind: str, data: Data, /, **options: Any) -> Any:
    """Raise `FitError` if the fit could not start. This is quick, and compiles nothing."""
    parsed = parse_options(kind, options)
    return KINDS[kind].prepare(Columns(data), parsed)


def fit(kind: str, data: Data, progress: Progress | None = None, /, **options: Any) -> Fit:
    """Fit named columns, or a data frame. `progress` is told what share of the work is done."""
    problem = check(kind, data, **options)
    found = KINDS[kind].run(problem, progress or (lambda _: None))
    found.result = {"kind": kind} | found.result
    return found


def warm_up() -> None:
    """Compile the fits' own kernels now, or load them from the cache."""
    fit("changepoints", {"y": [0.5, 1.5, 4.0]})
