"""Reports of the fits that find changes: `changepoints` and `tune`."""

import numpy as np
import orjson

from detector.fits import Fit
from service.documents import Document
from service.reports import parts
from service.reports.parts import Report, between, counted, layer, panel, plot, table


def _data_and_fit(found: Fit, spans: list[tuple[object, ...]], **style: str) -> Document:
    result, fitted = found.result, found.result["fitted"]
    x, y = result["x"], np.asarray(found.observed)
    at, starts, ends = map(list, zip(*spans[:500], strict=True)) if spans else ([], [], [])
    layers = [
        layer("changes", "change", at, lower=starts, upper=ends),
        parts.series("points", result["y"], x, y, colour="muted"),
    ]
    if not result["levels"] or len(result["levels"]) == 2:
        layers.append(parts.banded("fit", x, fitted, fitted["index"]) | style)
    if (imputed := result.get("imputed", [])[:1000]) and not result["levels"]:
        means, (lower, upper) = (
            [own["mean"] for own in imputed],
            zip(*(o["hdi"] for o in imputed), strict=True),
        )
        places = [own["x"] for own in imputed]
        layers.append(
            layer("ranges", "imputed", places, y=means, lower=lower, upper=upper, colour=2)
        )
    return panel(result["y"], *layers, height=2.4, ticks=result["levels"])


def changepoints(found: Fit) -> Report:
    """Where the changes are, and each segment's parameters."""
    result = found.result
    changes, counts = result["changes"], result["count_probability"]
    report = Report(
        f"Changes in {result['y']}",
        f"{counted(len(changes), 'change') if changes else 'No changes'} under the "
        f"{result['family']} family.",
    )
    if changes:
        rows = [
            [
                str(own["x"]),
                own["index"],
                " to ".join(dict.fromkeys(map(str, own["x_interval"]))),
                f"{own['probability']:.3f}",
            ]
            for own in changes
        ]
        header = ["new regime from", "row", "95% interval", "probability"]
        for name in ("level", "rate", "probability"):
            if f"{name}[0]" in result["parameters"]:
                means = [result["parameters"][f"{name}[{n}]"]["mean"] for n in range(len(rows) + 1)]
                rows = [[*row, *means[n : n + 2]] for n, row in enumerate(rows)]
                header += ["mean before", "mean after"]
        report.tables.append(table("Changes", header, rows))
    chances = panel(
        "P(change)",
        parts.series("spikes", "probability", result["x"], result["change_probability"], colour=1),
    )
    spans = [(own["x"], *own["x_interval"]) for own in changes]
    caption = (
        "The band is the 95% interval of the expected value. Below: where a new regime begins."
    )
    report.figures.append(plot("Data and fit", caption, "", _data_and_fit(found, spans), chances))
    if len(counts) > 1:
        likely = [[count, f"{p:.3f}"] for count, p in counts.items() if p >= 0.0005]
        report.tables.append(table("Number of changes", ["changes", "probability"], likely))
    report.tables.append(parts.parameter_table(result["parameters"]))
    if result["imputed"] and not result["levels"]:
        rows = [
            [str(o["x"]), o["mean"], o["sd"], between(*o["hdi"])]
            for o in result["imputed"][: parts.MOST_ROWS]
        ]
        header = ["at", "mean", "sd", "95% interval"]
        report.tables.append(table("Imputed values", header, rows, len(result["imputed"])))
    # Where each change is has a plot of its own, above.
    shown = sorted(found.draws, key=lambda name: name != "count")
    report.figures += parts.posteriors(
        {n: found.draws[n] for n in shown if not n.startswith("change[")}
    )
    report.figures.append(parts.predictive_check(result))
    return report


def _settings(settings: Document) -> str:
    def show(value: object) -> str:
        if isinstance(value, dict):
            return "(" + ", ".join(f"{k} {parts.number(v)}" for k, v in value.items()) + ")"
        return orjson.dumps(value).decode() if isinstance(value, list) else parts.number(value)

    return ", ".join(f"{name} {show(value)}" for name, value in settings.items() if value)


def tune(found: Fit) -> Report:
    """The settings that won, what they would have found, and their rivals."""
    result, fitted = found.result, found.result["fitted"]
    changes, x = result["changes"], result["x"]
    report = Report(
        f"Settings for {result['y']}",
        f"Chosen: {_settings(result['settings'])}. They give {counted(len(changes), 'change')}.",
    )
    if changes:
        rows = [
            [
                str(c["x"]),
                c["index"],
                c["kind"],
                c["before"]["level"],
                c["after"]["level"],
                f"{c['probability']:.3f}",
            ]
            for c in changes
        ]
        header = ["new regime from", "row", "kind", "level before", "level after", "probability"]
        report.tables.append(table("Changes that they would have found", header, rows))
    rivals = [
        [_settings(c["settings"]), f"{c['log_evidence']:+,.1f}", c["changes"]]
        for c in result["candidates"]
    ]
    report.tables.append(table("Candidates", ["settings", "log evidence", "changes"], rivals))
    spans = [(own["x"], *(x[row] for row in own["interval"])) for own in changes]
    caption = "Bars are the 95% forecasts of some of the points, each made before it was seen."
    report.figures.append(
        plot(
            "Data and forecasts",
            caption,
            "",
            _data_and_fit(found, spans, kind="ranges", name="forecast"),
        )
    )
    report.figures += parts.posteriors(
        {"log10(expected_runlength)": np.log10(found.draws["expected_runlength"])}
    )
    if len(fitted["index"]):
        seen, reach = np.asarray(found.observed)[fitted["index"]], fitted["upper"] - fitted["lower"]
        errors = (seen - (fitted["upper"] + fitted["lower"]) / 2) / np.where(
            reach > 0, reach / 2, 1
        )
        places = [x[row] for row in fitted["index"].tolist()]
        ones = np.ones(len(places))
        report.figures.append(
            plot(
                "Predictive check",
                "About 95 in 100 points should fall within their forecast's interval.",
                "",
                panel(
                    "scaled error",
                    layer("band", "95% interval", places, y=0 * ones, lower=-ones, upper=ones),
                    layer("points", "point", places, y=errors.clip(-4, 4), colour="muted"),
                ),
            )
        )
    return report
