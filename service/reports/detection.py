"""The report of `detect`: a file's changes."""

from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from service.documents import Document
from service.offline import FEWEST_POINTS, Finding
from service.reports import parts
from service.reports.parts import Report, Table, counted, layer, panel, plot
from service.summaries import what_changed
from service.times import as_datetime

_PLOTTED_SERIES = 24


def _when(finding: Finding, rows: Any) -> list[str]:
    """On the wall clock, and only as finely as the series' own times go."""
    if finding.times is None:
        return [""] * len(rows)
    zone = ZoneInfo(finding.timezone)

    def clock(rows: Any) -> list[str]:
        return [
            str(as_datetime(time).astimezone(zone))[:19] for time in np.asarray(finding.times)[rows]
        ]

    whole_days = all(text.endswith("00:00:00") for text in clock(slice(50)))
    return [text[:10] if whole_days and text.endswith("00:00:00") else text for text in clock(rows)]


def _table(
    title: str, findings: list[Finding], rows_of: list[Any], more: dict[str, list[str]]
) -> Table:
    pairs = list(zip(findings, rows_of, strict=True))
    columns = {
        "series": [each.name * (len(findings) > 1) for each, rows in pairs for _ in rows],
        "index": [str(row) for rows in rows_of for row in rows],
        "when": [text for each, rows in pairs for text in _when(each, rows)],
    }
    if findings[0].labels:
        labels = [(each.labels or [])[row] for each, rows in pairs for row in rows]
        name = str(findings[0].label_name)
        columns["label" if name in (*columns, *more) else name] = labels
    shown = [[name, *cells] for name, cells in (columns | more).items() if any(cells)]
    return Table(title, [list(row) for row in zip(*shown, strict=True)])


def describe(findings: list[Finding], top: float | None = None) -> Report:
    """A headline and tables, with no figures."""
    changes = [change for each in findings for change in each.result.changes]
    points = counted(sum(each.points for each in findings), "point")
    where = f"{points} of " + (
        repr(findings[0].name) if len(findings) == 1 else f"{len(findings):,} series"
    )
    report = Report(
        f"{counted(len(changes), 'change') if changes else 'No changes'} in {where}", ""
    )
    if short := [
        repr(each.name)
        for each in findings
        if each.points < FEWEST_POINTS and not each.result.changes
    ]:
        which = "That is" if len(findings) == 1 else f"Those of {', '.join(short[:5])} are"
        report.notes.append(f"{which} too few to judge: {FEWEST_POINTS} are needed.")
    if changes:
        more = {
            "probability": [f"{change.probability:.3f}" for change in changes],
            "change": list(map(what_changed, changes)),
        }
        rows = [[change.index for change in each.result.changes] for each in findings]
        report.tables.append(_table("Changes", findings, rows, more))
    if top and any(map(len, best := [each.top(top) for each in findings])):
        pairs = [(each, row) for each, own in zip(findings, best, strict=True) for row in own]
        more = {
            "value": [parts.number(each.values[row]) for each, row in pairs],
            "score": [f"{each.result.scores[row]:.3f}" for each, row in pairs],
        }
        report.tables.append(
            _table(f"The highest-scoring {top * 100:g}% of points", findings, best, more)
        )
    return report


def figures(findings: list[Finding], levels: list[str] | None) -> list[Document]:
    """A plot of each series, those with most changes first."""
    ranked = sorted(findings, key=lambda each: -len(each.result.changes))
    return [_figure(each, levels) for each in ranked[:_PLOTTED_SERIES]]


def _figure(finding: Finding, levels: list[str] | None) -> Document:
    def at(rows: Any) -> list[Any]:
        return list(map(int, rows)) if finding.times is None else _when(finding, rows)

    changes, scores = finding.result.changes[:500], finding.result.scores
    ends = [at([change.interval[side] for change in changes]) for side in (0, 1)]
    rows, peaks = parts.extremes(finding.numbers), parts.extremes(scores)
    spikes = np.flatnonzero(finding.result.outliers > 0.5)[:1000]
    values = panel(
        finding.name,
        layer(
            "changes",
            "change",
            at([change.index for change in changes]),
            lower=ends[0],
            upper=ends[1],
        ),
        layer(
            "points" if levels else "line",
            finding.name,
            at(rows),
            y=finding.numbers[rows],
            width=1.1,
        ),
        layer("rings", "outlier", at(spikes), y=finding.numbers[spikes], colour=3),
        height=2,
        ticks=levels,
    )
    score = panel(
        "score",
        layer("spikes", "score", at(peaks), y=scores[peaks], colour=1),
        height=0.7,
        range=[0, 1],
    )
    caption = "Lines mark changes, in their 95% intervals. Rings mark outliers."
    return plot(
        finding.name, caption, "index" if finding.times is None else finding.timezone, values, score
    )
