"""What is made of any fit besides its result."""

import numpy as np

from detector.fits import Fit
from service.documents import to_json
from service.reports import decomposition, ordinal, segmented
from service.reports.parts import Report, counted

_REPORTS = {
    "changepoints": segmented.changepoints,
    "ordinal": ordinal.ordinal,
    "decomposition": decomposition.decomposition,
    "tune": segmented.tune,
}


def describe(found: Fit) -> Report:
    """A fit's report."""
    result, report = found.result, _REPORTS[found.result["kind"]](found)
    report.summary += (
        f" {counted(result['rows_used'], 'row')} used, {result['rows_dropped']:,} dropped."
    )
    report.warnings, report.notes = (
        result["diagnostics"]["warnings"],
        result["diagnostics"]["notes"],
    )
    return report


def draws_json(found: Fit) -> bytes:
    """The draws as ArviZ reads them."""
    posterior = {name: np.ascontiguousarray(own) for name, own in found.posterior().items()}
    return to_json({"posterior": posterior})
