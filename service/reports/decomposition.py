"""The report of a `decomposition` fit."""

from datetime import date
from itertools import groupby

import numpy as np

from detector.fits import Fit
from service.documents import Document
from service.reports import parts
from service.reports.parts import Report, layer, panel, plot, table

_NOTABLE = 25  # special days that are listed
_CLOSE_UP = 366  # days


def _special_days(result: Document) -> Document:
    dates = {name: own for name, own in result["special_days"].items() if name[0].isdigit()}
    dates = {name: own for name, own in dates.items() if len(name) == 5 and name[2] == "-"}
    lower, upper = zip(*(own["hdi"] for own in dates.values()), strict=True)
    x, means = [f"2000-{name}" for name in dates], [own["mean"] for own in dates.values()]
    band = layer("band", "effect", x, y=means, lower=lower, upper=upper, colour=1)
    effect = panel("effect", band, percent=result["log"], height=1.5)
    caption = "Each date's effect when it falls on a working day, with its 95% interval."
    return plot("Dates", caption, "", effect, x_format="%-d %b")


def _components(result: Document, names: list[str], rows: slice) -> list[Document]:
    panels = []
    for number, name in enumerate(names):
        if band := result["components"].get(name):
            shown = {key: values[rows] for key, values in band.items()}
            own = parts.banded(name, result["x"][rows], shown, colour=number, legend=False)
            share = result["log"] and name != "trend"
            panels.append(panel(name.replace("_", " "), own, percent=share))
    return panels


def _weekdays(result: Document) -> Document:
    layers, first = [], date.fromisoformat(result["x"][0]).weekday()
    for number, name in enumerate(("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")):
        rows = slice((number - first) % 7, None, 7)
        band = {key: values[rows] for key, values in result["components"]["weekly"].items()}
        layers.append(parts.banded(name, result["x"][rows], band, colour=number + 1))
    return panel("weekly", *layers, percent=result["log"], height=1.5)


def decomposition(found: Fit) -> Report:
    """The parts of the series, its special days and its forecast."""
    result, checks, observed = found.result, found.result["diagnostics"], np.asarray(found.observed)
    x, forecast, last = result["x"], result["forecast"], slice(-_CLOSE_UP, None)
    explained = f"Leave-one-out R² is {checks['loo_r2']:.3f}, and " if checks["loo_r2"] else ""
    report = Report(
        f"The parts of {result['y']}",
        f"From {x[0]} to {x[-1]}{', on the log scale' * result['log']}. {explained}95% intervals "
        f"hold {checks['loo_coverage']:.1%} of the days left out.",
    )
    style = "{:+.1%}" if result["log"] else "{:+,.4g}"
    days = sorted(result["special_days"].items(), key=lambda item: -abs(item[1]["mean"]))
    alike = (list(group) for _, group in groupby(days, lambda item: item[1]))  # a date and its name
    named = ((", ".join(name for name, _ in group), group[0][1]) for group in alike)
    clear = [(name, own) for name, own in named if abs(own["mean"]) > 3 * own["sd"]]
    rows = [
        [name, style.format(own["mean"]), " to ".join(map(style.format, own["hdi"]))]
        for name, own in clear[:_NOTABLE]
    ]
    if rows:
        header = ["day", "effect on a working day", "95% interval"]
        report.tables.append(table("Special days", header, rows, len(clear)))
    report.tables.append(parts.parameter_table(result["parameters"]))

    data = parts.series("points", result["y"], x, observed, colour="muted")
    trend = parts.banded("trend", x, result["components"]["trend"])
    whole = [
        panel(result["y"], data, trend, height=2),
        *_components(result, ["short_term"], slice(None)),
        _weekdays(result),
    ]
    close = panel(
        result["y"],
        parts.banded("fit", x[last], {key: own[last] for key, own in result["fitted"].items()}),
        parts.banded("forecast", forecast["x"], forecast, colour=1),
        parts.series("points", result["y"], x[last], observed[last], colour="muted"),
        height=2,
    )
    year = _components(result, ["yearly", "special_days"], last)
    report.figures += [
        plot("The whole series", "Bands are 95% intervals.", "", *whole),
        plot(
            "The last year, and the forecast",
            "The forecast's band is for a day's value.",
            "",
            close,
            *year,
        ),
        _special_days(result),
        *parts.posteriors(found.draws, 8 + sum(name.startswith("source") for name in found.draws)),
        parts.predictive_check(result),
    ]
    return report
