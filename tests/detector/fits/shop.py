"""A made-up daily series, whose parts are known."""

import numpy as np

WEEK = np.array([0.05, 0.1, 0.1, 0.1, 0.05, -0.15, -0.25])


def sales(years=6, seed=0):
    """Christmas is 40% down on a working day and 10% down at a weekend; Thanksgiving, 30% down."""
    dates = np.arange("2010-01-01", f"{2010 + years}-01-01", dtype="datetime64[D]")
    days, text = np.arange(len(dates)), dates.astype(str)
    weekday = (dates.astype(int) + 3) % 7
    christmas = np.char.endswith(text, "12-25") * np.log(np.where(weekday < 5, 0.6, 0.9))
    late_november = np.array(["11-22" <= day[5:] <= "11-28" for day in text])
    logs = 7 + 1e-5 * days + 0.08 * np.sin(days * 2 * np.pi / 365.25) + WEEK[weekday] + christmas
    logs += np.log(0.7) * (late_november & (weekday == 3))
    return dates, np.exp(np.random.default_rng(seed).normal(logs, 0.015))
