"""A change in words."""

from zoneinfo import ZoneInfo

from detector import Change
from service.times import as_datetime

_TIME_UNITS = (
    ("a year", 31_557_600),
    ("a day", 86_400),
    ("an hour", 3600),
    ("a minute", 60),
    ("a second", 1),
)


def what_changed(change: Change) -> str:
    """A change in words, such as "rose 50%, from 120 to 180"."""
    before, after, up = change.before, change.after, change.direction == "up"
    if change.kind == "spread":
        verb = "became noisier" if up else "became steadier"
        return f"{verb}, its spread going {_from_to(before.spread, after.spread)}"
    if change.kind == "trend":
        return _new_trend(change)
    if before.shares and after.shares:
        return _new_mix(before.shares, after.shares, change.direction)
    verb = "rose" if up else "fell"
    relative = change.relative_change
    # A percentage of a level that is lost in its own noise would say nothing.
    if relative is not None and abs(before.level or 0) > (before.spread or 0) / 2:
        verb += f" {figure(abs(relative) * 100, 2)}%,"
    return f"{verb} {_from_to(before.level, after.level)}"


def _new_trend(change: Change) -> str:
    unit, length = "a point", 1
    if change.after.slope_unit == "second":
        taken = (change.detected_timestamp or 0) - (change.timestamp or 0)
        unit, length = next((unit for unit in _TIME_UNITS if unit[1] <= taken), _TIME_UNITS[-1])
    slopes = ((regime.slope or 0) * length for regime in (change.before, change.after))
    return f"turned {change.direction}ward, its slope going {_from_to(*slopes)} {unit}"


def _new_mix(before: dict[str, float], after: dict[str, float], direction: str | None) -> str:
    level = max(after, key=lambda level: after[level] - before[level])
    verb = f"shifted {direction}ward" if direction else "changed its mix"
    return f"{verb}, with {level!r} going from {before[level]:.0%} to {after[level]:.0%}"


def _from_to(before: float | None, after: float | None) -> str:
    """Two numbers with enough digits to show the gap between them to about a tenth."""
    a, b = before or 0.0, after or 0.0
    digits = 3
    while digits < 15 and 0 < abs(a - b) < max(abs(a), abs(b)) * 10.0 ** (2 - digits) / 2:
        digits += 1
    return f"from {figure(a, digits)} to {figure(b, digits)}"


def figure(number: float, digits: int) -> str:
    """A number to so many significant digits, with commas in its thousands."""
    rounded = float(f"{number:.{digits}g}")
    return f"{rounded:,.15g}" if abs(rounded) < 1e15 else f"{rounded:.{digits}g}"


def when(change: Change, timezone: str) -> str:
    """When a change began, such as "at 03:24 UTC on 16 April"."""
    if change.timestamp is None:
        return f"at index {change.index}"
    moment = as_datetime(change.timestamp).astimezone(ZoneInfo(timezone))
    day = f"{moment.day} {moment:%B}"
    if (moment.hour, moment.minute, moment.second) == (0, 0, 0):
        return f"on {day} {moment.year}"
    return f"at {moment:%H:%M %Z} on {day}"
