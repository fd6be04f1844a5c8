"""The report of an `ordinal` fit."""

from detector.fits import Fit
from service.documents import Document
from service.reports import parts
from service.reports.parts import Report, layer, panel, plot, table


def _along(name: str, result: Document) -> Document:
    curve, observed, layers = result["curves"][name], result["observed"].get(name, []), []
    x = [point["row"][name] for point in curve]
    named = isinstance(x[0], str) or len(x) <= 2
    for number, level in enumerate(result["levels"]):
        lower, upper = zip(*(point["intervals"][number] for point in curve), strict=True)
        chances = [point["probabilities"][number] for point in curve]
        kind = "band" if len(x) > 12 and not named else "ranges"
        layers.append(layer(kind, level, x, y=chances, lower=lower, upper=upper, colour=number))
        shares, places = [own["shares"][number] for own in observed], [o["value"] for o in observed]
        layers.append(layer("rings", f"{level}, in the data", places, y=shares, colour=number))
    caption = (
        "Each level's probability and 95% interval, with any other predictors at typical values. "
        "Rings are the shares in the data, which are not adjusted for those."
    )
    return plot(
        f"Along {name}",
        caption,
        name,
        panel("probability", *layers, height=1.8),
        x_type="category" if named else "linear",
    )


def ordinal(found: Fit) -> Report:
    """Coefficients, and the probabilities that they imply."""
    result, checks = found.result, found.result["diagnostics"]
    report = Report(
        f"Ordinal regression of {result['y']}",
        f"Levels from low to high: {', '.join(result['levels'])}. A positive coefficient favours "
        f"higher levels. R-hat is at most {checks['r_hat']:.3f}, with {checks['ess']:,.0f} or more "
        "effective draws.",
        tables=[parts.parameter_table(result["parameters"])],
    )
    if predictions := result["predictions"]:
        rows = [
            [*own["row"].values()]
            + [
                f"{chance:.3f} ({low:.3f} to {high:.3f})"
                for chance, (low, high) in zip(own["probabilities"], own["intervals"], strict=True)
            ]
            for own in predictions
        ]
        report.tables.append(
            table("Predictions", [*predictions[0]["row"], *result["levels"]], rows)
        )
    report.figures += [_along(name, result) for name in result["curves"]]
    report.figures += [*parts.posteriors(found.draws), parts.predictive_check(result)]
    return report
