"""The contract between the recursion and an observation model.

A model is a class like `Model` and four kernels, which its `advance` hands to the recursion:

- `observe(table, run, memory, value, at, exponents)` multiplies each column's WEIGHT by a factor
  and writes an exponent of at most -0.0, so that `factor * exp(exponent)` is the column's
  predictive density at the value. Then it adds the value to the column's statistics. A new column
  has COUNT 0 and statistics of 0; the recursion advances COUNT. `at` is the model's `clock`, or
  the index where there are no timestamps.
- `distance(table, column, memory)` is the divergence between a column and the next.
- `decide(table, run, memory, change)` returns NO_CHANGE, or a change's kind after writing
  its place, SIZE and regimes. `decision.decide` is the usual way.
- `outlier(table, run, memory, column)` is the probability that the column's first point was one.

numba caches only module-level functions, so each model spells out its own small `_advance`.

Statistics describe the data alone. The prior is kept apart, in the `memory` record.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from detector.compiling import Floats, Record
from detector.recursion import Progress
from detector.results import Forecast, Regime
from detector.series import as_numbers
from detector.settings import Settings

WARMUP = 20  # points that a prior is learnt from


class Model(ABC):
    """The Python side of an observation model. It holds settings only, so detectors share it."""

    advance: ClassVar[Callable[..., Progress]]
    memory: ClassVar[np.dtype[np.void]]  # what the model keeps for a stream besides the hypotheses
    statistics: int  # rows that it keeps for each hypothesis
    described: int  # how many of those, from the first, describe a regime
    continuous = False  # whether `encode` takes any finite number, and leaves it as it is
    inherits = True  # whether each hypothesis keeps the regime before it

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.warmup = WARMUP if settings.prior is None else 0

    def encode(self, values: Any) -> Floats:
        """Values as floats, NaN where missing. One outside the model's support is refused."""
        return as_numbers(values)

    def decode(self, numbers: Floats) -> Any:
        """The values that `encode` turned into these floats."""
        return numbers

    def clock(self, times: Floats) -> Floats:
        """Unix seconds as the times that `observe` is given."""
        return times

    def reset(self, memory: Record) -> None:
        """Forget all but what outlives a regime that the user has ended."""
        for name in memory.dtype.names:
            memory[name] = 0

    def hand_on(self, memory: Record, successor: Record) -> None:  # noqa: B027
        """Copy what a detector could not learn again from the stream's latest points alone."""

    def is_sound(self, memory: Record, count: int, warm: bool) -> bool:
        """Whether all that the kernels use as an index is in range."""
        return True

    def current(self, memory: Record, statistics: list[float]) -> Regime:
        """The regime that a hypothesis stands for now, from its count and all its statistics."""
        return self.regime(memory, statistics[: 1 + self.described])

    def dropped_terms(self, memory: Record, values: Floats) -> Any:
        """What `observe` leaves out of each value's log density, since no column differs in it."""
        return 0.0

    def size(self, memory: Record, size: float) -> float:
        """A change's SIZE in the stream's units."""
        return size

    @abstractmethod
    def learn(self, memory: Record, values: Floats, clock: Floats) -> None:
        """Set the prior, from the settings or the warm-up. `clock` is empty with no timestamps."""

    @abstractmethod
    def regime(self, memory: Record, statistics: list[float]) -> Regime:
        """A regime in the stream's units, from its count and its described statistics."""

    @abstractmethod
    def forecast(self, memory: Record, weights: Floats, statistics: Floats) -> Forecast:
        """The next point's distribution, from each hypothesis's count and statistics."""
