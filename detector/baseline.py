"""A known effect of the calendar on a stream, which is taken out before changes are looked for."""

from functools import lru_cache
from typing import Annotated

import numpy as np
from pydantic import Field

from detector.compiling import Floats, Ints
from detector.priors import Frozen, Location

DATES = 366

Day = Annotated[int, Field(ge=-800_000, le=3_000_000)]  # counted from 1970
Week = Annotated[tuple[Location, ...], Field(min_length=7, max_length=7)]
Year = Annotated[tuple[Location, ...], Field(min_length=DATES, max_length=DATES)]


def weekday_of(days: Ints) -> Ints:
    """0 for Monday."""
    return (days + 3) % 7


def date_of(days: Ints) -> Ints:
    """Each day's place in a leap year, from 0, so that a date has one number in every year."""
    moments = days.astype("datetime64[D]")
    months = moments.astype("datetime64[M]")
    firsts = np.array([0, 31, 60, 91, 121, 152, 182, 213, 244, 274, 305, 335])
    return np.asarray(firsts[months.astype(np.int64) % 12] + (moments - months).astype(np.int64))


class Baseline(Frozen):
    """A day's effect is the sum of its weekday's, its date's and any holiday's.

    The `decomposition` fit makes one. Days are counted from 1970, in the stream's time zone.
    """

    log: bool = Field(description="Whether the effects are logs of factors.")
    weekend: tuple[Annotated[int, Field(ge=0, le=6)], ...] = Field(max_length=7)
    weeks: tuple[tuple[Day, Week], ...] = Field(
        min_length=1, max_length=64, description="Monday to Sunday as of some days, in order."
    )
    dates: Year = Field(description="1 January to 31 December, on a working day.")
    weekend_dates: Year
    holidays: tuple[tuple[Day, Location], ...] = Field((), max_length=10_000)
    wander: float = Field(
        0, ge=0, le=1e100, description="How far the level drifts by itself: less is no change."
    )

    def effects(self, clock: Floats) -> Floats:
        """At times on the wall clock."""
        knots, weeks, dates, (holidays, extras) = _tables(self)
        days = (clock // 86_400).astype(np.int64)
        weekdays, nearest = weekday_of(days), holidays.searchsorted(days)
        weekly = np.choose(weekdays, [np.interp(days, knots, week) for week in weeks])
        dated = dates[np.isin(weekdays, self.weekend) * 1, date_of(days)]
        return np.asarray(weekly + dated + extras[nearest] * (holidays[nearest] == days))

    def apply(self, values: Floats, clock: Floats, sign: int) -> Floats:
        """Values with the effects put in, or with a sign of -1, taken out."""
        effects, most = sign * self.effects(clock), np.finfo(float).max
        with np.errstate(over="ignore"):
            moved = values * np.exp(effects.clip(-100, 100)) if self.log else values + effects
        return np.asarray(moved.clip(-most, most))


@lru_cache(maxsize=256)
def _tables(baseline: Baseline) -> tuple[Floats, ...]:
    knots, weeks = zip(*sorted(baseline.weeks), strict=True)
    holidays = np.array([*sorted(baseline.holidays), (np.inf, 0.0)]).T
    dates = np.array([baseline.dates, baseline.weekend_dates])
    return np.array(knots), np.array(weeks).T, dates, holidays
