"""Holding a file's changes against a rule, so that a regression can fail a build."""

import contextlib
import re
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import chain
from operator import itemgetter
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
    """In each series, the first row that counts. `since` is a label, a time, an index or -N."""
    if since is None:
        return [0] * len(findings)
    labels, dated = _labels_in_order(findings), findings[0].times is not None
    back = int(since[1:]) if re.fullmatch(r"-[1-9]\d{0,8}", since) else 0
    if (
        labels
        and (first := max(len(labels) - back, 0) if back else _place(labels, since)) is not None
    ):
        later = set(labels[first:])
        return [_first_of(each.labels or [], later) for each in findings]
    if back and dated:
        moment = np.unique(np.concatenate([np.asarray(each.times) for each in findings]))[-back:][0]
    elif back or re.fullmatch(r"\d{1,3}" if dated else r"\d{1,9}", since):
        return [max(len(each.numbers) - back, 0) if back else int(since) for each in findings]
    else:
        moment = _moment(findings[0], since)
    return [int(np.searchsorted(np.asarray(each.times), moment)) for each in findings]


def _labels_in_order(findings: list[Finding]) -> list[str]:
    """Oldest first, across series that may each have been added or removed at any time."""
    orders = [list(dict.fromkeys(each.labels or ())) for each in findings]
    if findings[0].times is not None:
        rows = (
            zip(np.asarray(each.times).tolist(), each.labels or (), strict=False)
            for each in findings
        )
        orders = [
            list(dict.fromkeys(label for _, label in sorted(chain(*rows), key=itemgetter(0))))
        ]
    sorter = TopologicalSorter[str]()
    for order in orders:
        for place, label in enumerate(order):
            sorter.add(label, *order[max(place - 1, 0) : place])
    try:
        return list(sorter.static_order())
    except CycleError:
        return list(dict.fromkeys(chain(*orders)))


def _place(labels: list[str], since: str) -> int | None:
    """A commit may be given, or be stored, in its short form. A build may be absent."""
    if since in labels:
        return labels.index(since)
    if since.isdecimal() and all(map(str.isdecimal, labels)):
        return next((n for n, label in enumerate(labels) if int(label) > int(since)), len(labels))
    for place, label in enumerate(labels):
        if min(len(label), len(since)) >= 7 and (
            label.startswith(since) or since.startswith(label)
        ):
            return place
    return None


def _first_of(labels: list[str], wanted: set[str]) -> int:
    return next((row for row, label in enumerate(labels) if label in wanted), len(labels))


def _moment(finding: Finding, since: str) -> float:
    dated = finding.times is not None
    if dated:
        with contextlib.suppress(InvalidError):
            return float(in_zone(read_times(Column("", [since], [1]), None), finding.timezone)[0])
    kinds = ["a date such as 2026-04-16"] * dated + [f"a {finding.label_name}"] * bool(
        finding.labels
    )
    raise InvalidError(
        f"--since: {since!r:.60} is not {' or '.join([*kinds, 'an index'])} in this file"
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
    idle = [repr(each.name) for each in findings if not any(each is own for own in current)]
    aside = f". There are no new points of {', '.join(idle[:5])}" * bool(idle)
    return Verdict(PASSED, f"passed. A change in the last few points would not show yet{aside}")
