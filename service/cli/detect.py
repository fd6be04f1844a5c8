"""`switchpoint detect`."""

from typing import Literal

from service.cli import terminal
from service.cli.flags import Source


def detect(
    file: Source,
    /,
    *,
    json: bool = False,
    time: str | None = None,
    value: str | None = None,
    decimal: Literal[".", ","] | None = None,
    dates: Literal["dmy", "mdy", "serial", "unix"] | None = None,
    model: str | None = None,
    expected_runlength: float | None = None,
    lag: int | None = None,
    threshold: float | None = None,
    levels: str | None = None,
    ordered: bool = False,
    prior: str | None = None,
    period: str | None = None,
    timezone: str | None = None,
) -> None:
    """Print the changes in a CSV file. Needs no server.

    Parameters
    ----------
    file
        The file, or - for standard input.
    json
        Print {"changes": [...]} instead of a table.
    time
        The time column, or none. Found by its name and content if left out.
    value
        The value column, if there are several.
    decimal
        The decimal mark, if the numbers do not show it.
    dates
        How to read ambiguous dates: day first, month first, spreadsheet days or Unix time.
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
    from service import offline
    from service.documents import to_json
    from service.files.series import FileOptions

    settings = {
        "model": model,
        "expected_runlength": expected_runlength,
        "lag": lag,
        "threshold": threshold,
        "levels": terminal.listed(levels),
        "ordered": ordered,
        "prior": terminal.json_object("--prior", prior),
        "period": period,
        "timezone": timezone,
    }
    report = offline.detect_in_file(
        terminal.read(file),
        FileOptions(time=time, value=value, decimal=decimal, dates=dates),
        {name: setting for name, setting in settings.items() if setting is not None},
    )
    print(to_json(report.document()).decode() if json else report.text())
