"""A regression's predictors as columns of numbers. A category becomes a column for each level."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from detector.compiling import Floats
from detector.errors import FitError
from detector.fits.columns import Columns, as_codes, levels_in
from detector.series import as_numbers

MOST_COEFFICIENTS = 200


@dataclass
class Predictor:
    """A number, or else a category whose first level is the baseline."""

    name: str
    levels: list[str] | None

    @classmethod
    def of(cls, data: Columns, name: str, categorical: bool) -> "Predictor":
        """Text is always a category."""
        if not (categorical or data.is_text("predictors", name)):
            return cls(name, None)
        levels = data.read("predictors", name, levels_in)
        if len(levels) > MOST_COEFFICIENTS:
            raise FitError(f"predictors: {name!r:.60} has {len(levels):,} categories: too many")
        return cls(name, levels)

    @property
    def terms(self) -> list[str]:
        """The names of its coefficients."""
        return (
            [f"{self.name}[{level}]" for level in self.levels[1:]] if self.levels else [self.name]
        )

    def encode(self, column: Any) -> Floats:
        """Its values as numbers, or as places among the levels; NaN where missing."""
        return as_codes(column, self.levels) if self.levels else as_numbers(column)

    def expand(self, values: Floats) -> Floats:
        """A row for each of its terms."""
        if not self.levels:
            return values[None]
        return np.asarray(values == np.arange(1, len(self.levels))[:, None], float)

    def typical(self, values: Floats) -> float:
        """Its mean, or its commonest level."""
        return float(np.bincount(values.astype(int)).argmax() if self.levels else values.mean())

    def span(self, values: Floats) -> Floats:
        """Values to predict along: all that occur if they are few, or else an even range."""
        distinct = np.unique(values)
        few = self.levels or len(distinct) <= 12
        return distinct if few else np.linspace(distinct[0], distinct[-1], 41)

    def show(self, value: float) -> Any:
        """An encoded value as the user wrote it."""
        return self.levels[int(value)] if self.levels else value


def design(predictors: list[Predictor], values: Floats) -> Floats:
    """A row for each term, from a row of encoded values for each predictor."""
    rows = (each.expand(own) for each, own in zip(predictors, values, strict=True))
    return np.vstack([np.empty((0, values.shape[1])), *rows])
