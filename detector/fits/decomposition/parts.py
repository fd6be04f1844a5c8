"""The model's parts, each as basis functions of the day with a prior on their coefficients.

The smooth parts are Gaussian processes in a basis of sines (Solin and Sarkka 2020). Each has a
mixture of squared-exponential kernels, so learning their weights learns its length scale.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from detector.baseline import DATES, date_of, weekday_of
from detector.compiling import Floats, Ints
from detector.fits.decomposition.calendar import DAY_OF_MONTH, Calendar

Matrix: TypeAlias = Any  # dense or sparse

YEAR = 365.2425
_MOST_WAVES = 400  # for short-term variation: more follow a long series more closely, and cost more
_HARMONICS, _DRIFTING = 12, 3  # of the year: more would soak up the special days
_NEIGHBOURS = 7  # days on each side that make up for a balanced special day
_OWN = 4.0  # the hurdle for a special day's own scale


@dataclass
class Part:
    """Columns for a run of days, and a column of `patterns` for each scale of their prior."""

    component: str
    columns: Callable[[Ints], Matrix]
    patterns: Matrix
    hurdles: Floats | float = 1.0


class Waves:
    """Sines that vanish some way outside a range of days."""

    def __init__(self, first: int, last: int, shortest: float, most: int) -> None:
        margin = 0.12 * (last - first) + 30
        self._start, self._width = first - margin, last - first + 2 * margin
        count = int(np.clip(2 * self._width / shortest, 3, most))
        self.frequencies = np.pi * np.arange(1, count + 1) / self._width

    def __call__(self, days: Ints) -> Floats:
        return np.sin(np.outer(days - self._start, self.frequencies))

    def patterns(self, *lengths: float) -> Floats:
        """The spectrum of a kernel of unit variance, for each length scale in days."""
        spectra = np.exp(-0.5 * np.outer(self.frequencies, lengths) ** 2) * lengths
        return np.asarray(spectra * 2 * np.sqrt(2 * np.pi) / self._width)


def _products(one: Floats, other: Floats) -> Floats:
    return (one[:, :, None] * other[:, None, :]).reshape(len(one), -1)


def _harmonics(days: Ints, count: int) -> Floats:
    angles = np.outer(days * (2 * np.pi / YEAR), np.arange(1, count + 1))
    return np.hstack([np.cos(angles), np.sin(angles)])


def _weekdays(days: Ints) -> Floats:
    return np.asarray((weekday_of(days)[:, None] == np.arange(7)) - 1 / 7)


def smooth_parts(first: int, last: int, end: int, weekend: tuple[int, ...]) -> list[Part]:
    """For data from the first day to the last, forecast up to the end; in order of component."""
    span, years = last - first + 1, (last - first + 1) / YEAR
    length = max(span / 4, 200)
    slow, quick = Waves(first, end, length / 1.5, 24), Waves(first, end, 14, _MOST_WAVES)
    drift = Waves(first, end, length * 2, 8)
    drifts, finest = drift.patterns(length * 0.8), 2.5 / quick.frequencies[-1]

    def line(days: Ints) -> Floats:
        return np.column_stack([np.ones(len(days)), (days - (first + last) / 2) / span])

    def weekends(days: Ints) -> Floats:
        return np.asarray(np.isin(weekday_of(days), weekend)[:, None] - len(weekend) / 7)

    parts = [
        Part("trend", line, np.diag([100.0, 1.0]), np.array([0.0, 1.0])),
        Part("trend", slow, slow.patterns(length / 3, length)),
        Part(
            "short_term",
            quick,
            quick.patterns(finest / 2, *np.geomspace(finest, max(length / 8, 2 * finest), 3)),
        ),
        Part("weekly", _weekdays, np.ones((7, 1))),
        Part(
            "weekly", lambda days: _products(_weekdays(days), drift(days)), np.tile(drifts, (7, 1))
        ),
        Part("weekly", lambda days: weekends(days) * slow(days), slow.patterns(length / 3)),
    ]
    if years > 1.9:
        orders = np.tile(np.arange(1.0, _HARMONICS + 1), 2)[:, None]
        parts += [
            Part("weekly", lambda days: weekends(days) * _harmonics(days, 2), np.ones((4, 1))),
            Part("yearly", lambda days: _harmonics(days, _HARMONICS), orders ** [-4.0, -1.0]),
            Part(
                "yearly",
                lambda days: _products(_harmonics(days, _DRIFTING), drift(days)),
                np.tile(drifts, (2 * _DRIFTING, 1)),
            ),
        ]
    return parts


def indicators(places: Ints, count: int) -> sparse.csr_array:
    """A row for each place, with a 1 in that column."""
    rows = np.arange(len(places))
    return sparse.csr_array((np.ones(len(rows)), (rows, places)), shape=(len(rows), count))


class SpecialDays:
    """An effect for each date, day of the month and holiday, and for the days beside a holiday.

    Those that are `prominent` also differ at weekends, and grow or fade over the years.
    """

    def __init__(self, calendar: Calendar, first: int, last: int, balanced: bool) -> None:
        self._calendar, self._first, self._last, self._balanced = calendar, first, last, balanced
        self._holidays = [
            days + shift
            for days in calendar.floating.values()
            for shift in (0, -1, 1)
            if ((days >= first) & (days <= last)).any()
        ]
        self.count = DATES + 31 + len(self._holidays)
        self.prominent: Ints = np.empty(0, np.int64)

    def _plain(self, days: Ints, holidays: bool) -> sparse.csr_array:
        dates = date_of(days)
        falls = np.array([np.isin(days, own) for own in self._holidays]).reshape(-1, len(days))
        each = (
            indicators(dates, DATES),
            indicators(DAY_OF_MONTH[dates], 31),
            falls.T * float(holidays),
        )
        return sparse.hstack([sparse.csr_array(block) for block in each], format="csr")

    def own(
        self, days: Ints, weekend: bool | None = None, holidays: bool = True
    ) -> sparse.csr_array:
        """The days' own effects, as they fall or as if all were or were not at a weekend."""
        plain, middle = self._plain(days, holidays), (self._first + self._last) / 2
        off = np.isin(weekday_of(days), self._calendar.weekend)
        off = off if weekend is None else np.full(len(days), weekend)
        # Growth is not carried on past the data.
        age = (days.clip(self._first, self._last) - middle) / (self._last - self._first)
        factors = (off * 1.0, age * ~off)
        more = [plain[:, self.prominent] * factor[:, None] for factor in factors]
        return sparse.hstack([plain, *more], format="csr")

    def columns(
        self, days: Ints, weekend: bool | None = None, holidays: bool = True
    ) -> sparse.csr_array:
        """With `balanced`, what a day loses is gained by those around it, the nearest most."""
        total = self.own(days, weekend, holidays)
        shifts = [shift for shift in range(-_NEIGHBOURS, _NEIGHBOURS + 1) if shift]
        for shift in shifts * self._balanced:
            share = (_NEIGHBOURS + 1 - abs(shift)) / (_NEIGHBOURS * (_NEIGHBOURS + 1))
            total = total - share * self.own(days + shift, weekend, holidays)
        return total

    def part(self) -> Part:
        """Each kind of effect shares a scale, and each effect may have its own on top."""
        sizes = [DATES, 31, len(self._holidays), len(self.prominent), len(self.prominent)]
        shared = indicators(np.arange(5).repeat(sizes), 5)
        patterns = sparse.hstack([shared, sparse.eye_array(sum(sizes))])
        hurdles = np.append(np.ones(5), np.full(sum(sizes), _OWN))
        return Part("special_days", self.columns, patterns, hurdles)
