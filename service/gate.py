"""Holding a file's changes against a rule, so that a regression can fail a build."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np

from detector import Change
from service.errors import InvalidError
from service.files.dates import read_times
from service.files.table import Column
from service.offline import FEWEST_POINTS, Finding
from service.stream_config import LeastSize
from service.times import in_zone

PASSED, FAILED, UNDECIDED = 0, 1, 3


def first_index(findings: list[Finding], since: str | None) -> list[int]:
    """In each series, the first row that counts. `since` is a label, a row's index or a time."""
    if since is None:
        return [0] * len(findings)
    named = [_labelled(each, since) for each in findings]
    if any(row is not None for row in named):
        return [
            _at_label(each, row, findings, named) for each, row in zip(findings, named, strict=True)
        ]
    dated = findings[0].times is not None
    if re.fullmatch(r"-\d{1,9}|\d{1,3}" if dated else r"-?\d{1,9}", since):
        return [max(int(since) + len(each.numbers) * since.startswith("-"), 0) for each in findings]
    try:
        if not dated:
            raise InvalidError("the file has no times")
        moment = in_zone(read_times(Column("", [since], [1]), None), findings[0].timezone)[0]
    except InvalidError:
        kinds = ["a date such as 2026-04-16"] * dated + [f"a {findings[0].label_name}"] * bool(
            findings[0].labels
        )
        raise InvalidError(
            f"--since: {since!r:.60} is not {' or '.join([*kinds, 'an index'])} in this file"
        ) from None
    return [int(np.searchsorted(np.asarray(each.times), moment)) for each in findings]


def _labelled(finding: Finding, since: str) -> int | None:
    """A commit may be given, or be stored, in its short form."""
    labels = finding.labels or []
    if since in labels:
        return labels.index(since)
    alike = (label.startswith(since) or since.startswith(label) for label in labels)
    rows = (
        row for row, same in enumerate(alike) if same and min(len(labels[row]), len(since)) >= 7
    )
    return next(rows, None)


def _at_label(
    finding: Finding, row: int | None, findings: list[Finding], named: list[int | None]
) -> int:
    """A series that lacks the label counts from its first row that is not known to be earlier."""
    if row is not None:
        return row
    earlier = {
        label
        for other, stop in zip(findings, named, strict=True)
        for label in (other.labels or [])[: stop or 0]
    }
    return max(
        (at + 1 for at, label in enumerate(finding.labels or []) if label in earlier), default=0
    )


@dataclass
class Verdict:
    """An exit status, and why."""

    status: int
    reason: str


def judge(
    findings: list[Finding], starts: list[int], fail_on: Literal["up", "down", "any"], least: float
) -> Verdict:
    """A change counts from when it was declared, or one that began just before would slip by."""
    rule = LeastSize(direction=fail_on, min_relative_change=least)

    def counts(change: Change) -> bool:
        moved = fail_on == "any" or change.kind != "spread"
        return moved and rule.admits(change.direction, change.size, change.relative_change)

    pairs = list(zip(findings, starts, strict=True))
    failing = [
        each.document(change)
        for each, start in pairs
        for change in each.result.changes
        if change.detected_index >= start and counts(change)
    ]
    if failing:
        first, more = failing[0], f", and {len(failing) - 1} more" * (len(failing) > 1)
        label = f" ({first['label']})" if "label" in first else ""
        return Verdict(FAILED, f"failed: {first['summary']}{label}{more}")
    current = [each for each, start in pairs if not np.isnan(each.numbers[start:]).all()]
    if not current:
        return Verdict(UNDECIDED, "undecided: there are no points to judge")
    if short := [each for each in current if each.points < FEWEST_POINTS]:
        reason = f"{short[0].name!r} has {short[0].points} points, and {FEWEST_POINTS} are needed"
        return Verdict(UNDECIDED, f"undecided: too few to judge: {reason}")
    return Verdict(PASSED, "passed. A change in the last 7 points would not show yet")
