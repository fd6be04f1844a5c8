"""`switchpoint detect`."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from service.cli import terminal
from service.cli.flags import FOUND, Columns, Source
from service.errors import InvalidError

if TYPE_CHECKING:
    from service.offline import Finding


@Parameter(name="*", group="Detector")
@dataclass(frozen=True, kw_only=True)
class DetectorFlags:
    """The detector's settings.

    Parameters
    ----------
    model
        auto (the default), gaussian, linear, poisson, bernoulli or categorical.
    expected_runlength
        Points expected between changes.
    lag
        Points to wait before a point is scored.
    threshold
        Posterior probability at which a change is declared.
    levels
        The categories of the categorical model, with commas between them.
    ordered
        The levels run from low to high.
    prior
        An explicit prior, as JSON.
    period
        The cycle to expect: day, week, none, or seconds (points, if there are no times).
    timezone
        The zone of times that have no offset, such as Europe/Paris.
    """

    model: str | None = None
    expected_runlength: float | None = None
    lag: int | None = None
    threshold: float | None = None
    levels: str | None = None
    ordered: bool = False
    prior: str | None = None
    period: str | None = None
    timezone: str | None = None

    def given(self) -> dict[str, Any]:
        """Those that are set, as `Settings` takes them."""
        read = {
            "levels": terminal.listed(self.levels),
            "prior": terminal.json_object("--prior", self.prior),
        }
        return {name: value for name, value in (vars(self) | read).items() if value is not None}


_USUAL = DetectorFlags()


def detect(
    file: Source,
    /,
    *,
    json: bool = False,
    scores: Source | None = None,
    top: str | None = None,
    html: Path | None = None,
    fail_on: Literal["up", "down", "any"] | None = None,
    since: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    min_size: str = "0",
    label: str | None = None,
    columns: Columns = FOUND,
    detector: DetectorFlags = _USUAL,
) -> int:
    """Print the changes in a file. Needs no server.

    Exits with 0, or with 1 if --fail-on fails, 2 for a mistake, 3 if --fail-on has too few points.

    Parameters
    ----------
    file
        CSV, TSV, JSON Lines, Parquet or xlsx; or - for standard input.
    json
        Print {"changes": [...]} instead of a table.
    scores
        Write every point's score to this CSV file, or with -, print them instead.
    top
        Also list this share of points that score highest, such as 1% or 0.01.
    html
        Write a page with charts to this file.
    fail_on
        Exit with 1 if a series moved this way.
    since
        With --fail-on, count only changes declared from this date, label or index on. -10 means
        the last 10 labels, or else times or rows.
    min_size
        With --fail-on, count only changes of this share of the level or more, such as 5%.
    label
        A column, such as the commit, to show with each change. Found by its name if left out.
    """
    from service import gate, offline
    from service.documents import to_json
    from service.files.series import read_series
    from service.kernels import compile_with_notice
    from service.reports import detection, document

    if not fail_on and (since or min_size != "0"):
        raise InvalidError("--since and --min-size are for a gate: add --fail-on up, down or any")
    share, least = top and _share("--top", top), _share("--min-size", min_size)
    settings = offline.checked_settings(detector.given())
    with terminal.progress("Reading"):
        found, remarks = read_series(
            terminal.read(file), columns.options(label), None, bool(settings.levels)
        )
    compile_with_notice(settings.model)
    with terminal.progress("Detecting") as progress:
        findings = offline.find_changes(found, settings, progress)
    verdict = fail_on and gate.judge(findings, gate.first_index(findings, since), fail_on, least)

    report = detection.describe(findings, share or None)
    report.notes += remarks
    if html:
        report.figures = detection.figures(findings, terminal.listed(detector.levels))
        terminal.write(html, document.page(document.body(report)).encode())
    if scores:
        terminal.write(scores, _scores_csv(findings))
    if str(scores) != "-":
        more = {"notes": report.notes} | ({"top": _top(findings, share)} if share else {})
        print(
            to_json(offline.document(findings) | more).decode() if json else document.text(report)
        )
    if verdict:
        sys.stdout.flush()
        terminal.say(verdict.reason)
    return verdict.status if verdict else 0


def _share(flag: str, text: str) -> float:
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = -1
    if not 0 <= share <= (1e9 if flag != "--top" and text.endswith("%") else 1):
        raise InvalidError(f"{flag}: {text!r:.40} is not a share, such as 5% or 0.05")
    return share


def _scores_csv(findings: "list[Finding]") -> bytes:
    import numpy as np

    from service.files.export import to_csv

    tables = (each.columns(np.arange(len(each.numbers))) for each in findings)
    return "".join(to_csv(table, header=not n) for n, table in enumerate(tables)).encode()


def _top(findings: "list[Finding]", share: float) -> list[dict[str, Any]]:
    tables = [each.columns(each.top(share)) for each in findings]
    return [
        dict(zip(own, row, strict=True))
        for own in tables
        for row in zip(*own.values(), strict=True)
    ]
