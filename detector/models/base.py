"""The contract between the recursion and an observation model.

A model is a class like `Model` and four kernels, which its `advance` hands to the recursion:

- `observe(table, run, memory, value, exponents)` multiplies each column's WEIGHT by a factor and
  writes an exponent of at most 0, so that `factor * exp(exponent)` is the column's predictive
  density at the value. Then it adds the value to the column's statistics. A new column has
  COUNT 0 and statistics of 0; the recursion advances COUNT.
- `distance(table, column, memory)` is the divergence between a column and the next.
- `judge(table, run, memory, column, change)` says what kind of change a candidate is, or
  NO_CHANGE, and writes its SIZE.
- `adopt(memory, change)` lets a learnt prior move to the regime that has just been declared.

Statistics describe the data alone. The prior is kept apart, in the `memory` record.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from detector.compiling import Floats, Record
from detector.results import Forecast, Regime
from detector.series import as_numbers
from detector.settings import Settings

WARMUP = 20  # points that a prior is learnt from


class Model(ABC):
    """The Python side of an observation model. It holds settings only, so detectors share it."""

    advance: ClassVar[Callable[..., tuple[int, int]]]
    memory: ClassVar[np.dtype[np.void]]  # what the model keeps for a stream besides the hypotheses
    statistics: int  # rows that it keeps for each hypothesis
    remembered: int  # how many of those, from the first, describe a regime

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.warmup = WARMUP if settings.prior is None else 0

    def encode(self, values: Any) -> Floats:
        """Values as floats, NaN where missing. One outside the model's support is refused."""
        return as_numbers(values)

    def decode(self, numbers: Floats) -> Any:
        """The values that `encode` turned into these floats."""
        return numbers

    def size(self, memory: Record, size: float) -> float:
        """A change's SIZE in the stream's units."""
        return size

    @abstractmethod
    def learn(self, memory: Record, values: Floats) -> None:
        """Set the prior, from the settings or else from the warm-up's values."""

    @abstractmethod
    def regime(self, memory: Record, statistics: list[float]) -> Regime:
        """A regime in the stream's units, from its count and its remembered statistics."""

    @abstractmethod
    def forecast(self, memory: Record, weights: Floats, statistics: Floats) -> Forecast:
        """The next point's distribution, from each hypothesis's count and statistics."""
