"""Outcomes of 0 or 1, with a chance that changes: two ordered categories, under a Beta prior."""

from typing import Any

import numpy as np

from detector.compiling import Floats
from detector.decision import LEVEL
from detector.errors import ObservationError
from detector.models.categorical import Categorical
from detector.priors import ShapePrior
from detector.series import as_numbers


class Bernoulli(Categorical):
    """The level is the share of ones."""

    kind = LEVEL

    def encode(self, values: Any) -> Floats:
        numbers = as_numbers(values)
        if np.count_nonzero(bad := (numbers != 0) & (numbers != 1) & ~np.isnan(numbers)):
            row = int(bad.argmax())
            raise ObservationError(f"{numbers[row]:.15g} is not 0 or 1, as `bernoulli` needs", row)
        return numbers

    def decode(self, numbers: Floats) -> Any:
        return numbers

    def _pseudo_counts(self) -> Any:
        prior = self.settings.prior
        return (prior.beta, prior.alpha) if isinstance(prior, ShapePrior) else None

    def _named(self, shares: Floats) -> None:
        return None
