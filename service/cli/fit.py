"""`switchpoint fit`."""

from pathlib import Path
from typing import Literal

from service.cli import terminal
from service.cli.flags import UNAMBIGUOUS, Ambiguities, Source
from service.errors import as_invalid


def fit(
    kind: Literal["changepoints", "ordinal", "decomposition", "tune"],
    file: Source,
    /,
    *,
    y: str | None = None,
    x: str | None = None,
    family: str | None = None,
    count: str | None = None,
    se: str | None = None,
    levels: str | None = None,
    predictors: str | None = None,
    along: str | None = None,
    country: str | None = None,
    source: str | None = None,
    horizon: int | None = None,
    timezone: str | None = None,
    seed: int | None = None,
    priors: str | None = None,
    options: str = "{}",
    json: bool = False,
    html: Path | None = None,
    draws: Path | None = None,
    spelling: Ambiguities = UNAMBIGUOUS,
) -> None:
    """Run an offline Bayesian fit on a file. Needs no server.

    Parameters
    ----------
    kind
        The fit.
    file
        The file, or - for standard input.
    y
        The column to fit, if there are several.
    x
        The column of times or positions, or none. Found if left out.
    family
        changepoints: auto (the default), gaussian, linear, poisson, bernoulli or categorical.
    count
        changepoints: the number of changes, or auto.
    se
        changepoints: a column of known standard errors.
    levels
        The categories of y from low to high, with commas between them.
    predictors
        ordinal: columns, with commas between them. All the others if left out.
    along
        ordinal: a predictor to predict along.
    country
        decomposition: whose holidays to fit, such as US or DE-BY.
    source
        decomposition: a column that names where each row is from.
    horizon
        decomposition: days to forecast.
    timezone
        The zone of times that have no offset, such as Europe/Paris.
    seed
        For the random draws.
    priors
        Priors, as JSON.
    options
        Any of the fit's options, as JSON.
    json
        Print the whole result as JSON instead of a summary.
    html
        Write a report with plots to this file.
    draws
        Write posterior draws to this file, as JSON that ArviZ opens.
    """
    from detector import DetectorError, fits
    from service.documents import to_json
    from service.files.columns import read_columns
    from service.reports import document, outputs

    flags = {
        "y": y,
        "x": x,
        "family": family,
        "count": count,
        "se": se,
        "levels": terminal.listed(levels),
        "predictors": terminal.listed(predictors),
        "along": along,
        "country": country,
        "source": source,
        "horizon": horizon,
        "timezone": timezone,
        "seed": seed,
        "priors": terminal.json_object("--priors", priors),
    }
    given = terminal.json_object("--options", options) or {}
    given |= {name: value for name, value in flags.items() if value is not None}
    if x and x.lower() == "none":
        given["x"] = None
    columns, given = read_columns(terminal.read(file), kind, given, spelling.options())
    with as_invalid(DetectorError), terminal.progress("Fitting") as progress:
        found = fits.fit(kind, columns, progress, **given)
    report = outputs.describe(found)
    print(to_json(found.result).decode() if json else document.text(report))
    if json and report.warnings:
        terminal.say(" ".join([document.FAILED, *report.warnings]))
    if html:
        terminal.write(html, document.page(document.body(report)).encode())
    if draws:
        terminal.write(draws, outputs.draws_json(found))
