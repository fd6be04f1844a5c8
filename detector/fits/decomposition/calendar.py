"""The calendar: each day's date, weekday and holidays. Days are counted from 1970."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from detector.baseline import DATES, date_of
from detector.compiling import Ints
from detector.errors import FitError

DATE_NAMES = [f"{date(2000, 1, 1) + timedelta(day):%m-%d}" for day in range(DATES)]
DAY_OF_MONTH = np.array([int(name[3:]) - 1 for name in DATE_NAMES])
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


@dataclass
class Calendar:
    """A country's weekend, and its holidays by name."""

    weekend: tuple[int, ...]
    floating: dict[str, Ints]  # the days that each falls on
    fixed: dict[str, int]  # the date that each always has

    @classmethod
    def of(cls, country: str | None, first: int, last: int) -> "Calendar":
        """For a range of days. `country` is an ISO 3166 code, with any subdivision: US, DE-BY."""
        if country is None:
            return cls((5, 6), {}, {})
        import holidays  # slow to import, and only this needs it

        code, _, part = country.upper().partition("-")
        years = np.array([first, last], "datetime64[D]").astype("datetime64[Y]").astype(int) + 1970
        try:
            plain = holidays.country_holidays(code, part or None)
            kinds = [
                kind for kind in ("public", "unofficial") if kind in plain.supported_categories
            ]
            span = range(years[0], years[1] + 1)
            found = holidays.country_holidays(
                code, part or None, span, language="en_US", categories=kinds
            )
        except (NotImplementedError, TypeError, AttributeError):
            reason = "is not a country whose holidays are known: give a code, such as US or DE-BY"
            raise FitError(f"country: {country!r} {reason}") from None
        named = defaultdict(list)
        for day in sorted(found):
            for name in found.get_list(day):
                named[name].append((day - date(1970, 1, 1)).days)
        calendar = cls(tuple(sorted(plain.weekend)), {}, {})
        for name, days in named.items():
            dates = date_of(np.array(days))
            if len(days) > 2 and len(set(dates.tolist())) == 1 and np.diff(days).max() <= 366:
                calendar.fixed[name] = int(dates[0])
            else:
                calendar.floating[name] = np.array(days)
        return calendar
