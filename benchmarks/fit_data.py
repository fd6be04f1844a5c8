"""The reference data as the fits take it."""

from pathlib import Path

import pandas as pd

EDUCATION = {"y": "education", "levels": ["None", "High School", "College"]}
FULL_MODEL = EDUCATION | {
    "predictors": ["hispanic", "log_income", "female"],
    "priors": {"cutpoint_sd": 3, "coefficient_sd": {"hispanic": 2, "log_income": 1, "female": 2}},
}
_BIRTHS = {
    "1969": "births_usa_1969.csv",
    "CDC": "US_births_1994-2003_CDC_NCHS.csv",
    "SSA": "US_births_2000-2014_SSA.csv",
}


def education(data: Path) -> pd.DataFrame:
    """`None` is a level, and not a missing value."""
    return pd.read_csv(data / "education.csv", keep_default_na=False, na_values=["NA"])


def births(data: Path, source: str) -> pd.DataFrame:
    """Columns `date`, `births` and `source`."""
    table = pd.read_csv(data / "births" / _BIRTHS[source]).rename(columns={"date_of_month": "day"})
    dates = pd.to_datetime(table[["year", "month", "day"]])
    return pd.DataFrame({"date": dates, "births": table["births"], "source": source})
