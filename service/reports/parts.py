"""What a report is made of. service/web/charts.js draws the figures."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from detector import Floats
from service.documents import Document
from service.summaries import figure

MOST_POINTS = 6000  # in one layer of a plot
MOST_ROWS = 200  # in one table


@dataclass
class Table:
    """Rows of text. The first names the columns."""

    title: str
    rows: list[list[str]]
    left_out: int = 0


@dataclass
class Report:
    """`figures` are as `plot` makes them."""

    title: str
    summary: str
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    figures: list[Document] = field(default_factory=list)


def table(title: str, header: list[str], rows: list[list[Any]], total: int = 0) -> Table:
    """Numbers get four digits."""
    cells = [[number(cell) for cell in row] for row in rows[:MOST_ROWS]]
    return Table(title, [header, *cells], max(total, len(rows)) - len(cells))


def number(cell: Any) -> str:
    """A cell as text."""
    return figure(cell, 4) if isinstance(cell, float) else "" if cell is None else str(cell)


def between(low: Any, high: Any) -> str:
    """An interval as text."""
    return number(low) if low == high else f"{number(low)} to {number(high)}"


def counted(count: int, noun: str) -> str:
    """Such as "1 change" or "1,200 rows"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def plot(title: str, caption: str, x_title: str, *panels: Document, **more: Any) -> Document:
    """Panels, one above another, on one x axis."""
    return {"title": title, "caption": caption, "x_title": x_title, "panels": panels, **more}


def panel(y_title: str, *layers: Document, **more: Any) -> Document:
    """Layers on one y axis."""
    return {"y_title": y_title, "layers": layers, **more}


def layer(kind: str, name: str, x: Any, **columns: Any) -> Document:
    """`points`, `line` or `bars` with `y`; `band` or `ranges` with `lower` and `upper` too."""
    return {"kind": kind, "name": name, "x": x, **columns}


def extremes(values: Floats) -> Any:
    """Rows to plot: all, or each stretch's least and greatest, so that no spike is lost."""
    if len(values) <= MOST_POINTS:
        return np.arange(len(values))
    width = -(-2 * len(values) // MOST_POINTS)
    padded = np.append(values, np.full(-len(values) % width, np.nan)).reshape(-1, width)
    lows, highs = np.nan_to_num(padded, nan=np.inf), np.nan_to_num(padded, nan=-np.inf)
    starts = np.arange(len(padded)) * width
    return np.union1d(starts + lows.argmin(axis=1), starts + highs.argmax(axis=1))


def series(kind: str, name: str, x: list[Any], values: Floats, **more: Any) -> Document:
    """A layer with a value for each row, thinned if there are many."""
    rows = extremes(values)
    return layer(kind, name, [x[row] for row in rows.tolist()], y=values[rows], **more)


def banded(name: str, x: list[Any], band: Document, rows: Any = None, **more: Any) -> Document:
    """A mean inside its interval. `rows` says which of x it is at, if not all."""
    kept = extremes(band["mean"])
    places = [x[row] for row in (kept if rows is None else rows[kept]).tolist()]
    bounds = {"lower": band["lower"][kept], "upper": band["upper"][kept]}
    return layer("band", name, places, y=band["mean"][kept], **bounds, **more)


def parameter_table(parameters: Document) -> Table:
    """Each parameter's summary, with the sampler's checks where there was one."""
    sampled = any("ess" in summary for summary in parameters.values())
    rows = [
        [name, own["mean"], own["sd"], between(*own["hdi"])]
        + ([round(own["ess"]), f"{own['r_hat']:.3f}"] if sampled else [])
        for name, own in list(parameters.items())[:MOST_ROWS]
    ]
    header = ["parameter", "mean", "sd", "95% interval", *["effective draws", "R-hat"] * sampled]
    return table("Parameters", header, rows, len(parameters))


def posteriors(draws: dict[str, Floats], most: int = 12) -> list[Document]:
    """A small histogram for each of the first parameters."""
    figures = []
    for name, values in list(draws.items())[:most]:
        low, high = np.quantile(values, [0.001, 0.999])
        if not (values % 1).any() and high - low < 40:
            edges = np.arange(np.floor(low) - 0.5, high + 1.5)
        else:
            edges = np.linspace(low, high, 37)
        shares = np.diff(np.sort(values).searchsorted(edges)) / len(values)
        bars = layer("bars", "share of draws", (edges[1:] + edges[:-1]) / 2, y=shares)
        figures.append(plot(name, "", "", panel("", bars, bare=True), group="Posteriors"))
    return figures


def predictive_check(result: Document) -> Document:
    """The data's distribution against that of data drawn from the fit."""
    check = result["predictive_check"]
    named = isinstance(check["bins"], list)
    bounds = {"y": check["mean"], "lower": check["lower"], "upper": check["upper"]}
    return plot(
        "Posterior predictive check",
        "The data's histogram should lie within the 95% ranges of copies drawn from the fit.",
        result["y"],
        panel(
            "share of rows",
            layer("bars", "data", check["bins"], y=check["observed"], colour="muted"),
            layer("ranges", "copies", check["bins"], **bounds),
        ),
        x_type="category" if named else None,
    )
