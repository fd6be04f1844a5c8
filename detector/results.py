"""What a detector hands back."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Kind = Literal["level", "spread", "trend", "mix"]
Direction = Literal["up", "down"]


@dataclass(slots=True)
class Regime:
    """How a stream behaves between two changes, in its own units."""

    level: float | None
    spread: float | None
    slope: float | None = None
    slope_unit: Literal["second", "point"] | None = None
    shares: dict[str, float] | None = None


@dataclass(slots=True)
class Change:
    """A decision, made once, that a new regime began at `index`. Times are Unix seconds."""

    index: int
    timestamp: float | None
    interval: tuple[int, int]  # 95% credible range of the index, both ends included
    detected_index: int
    detected_timestamp: float | None
    probability: float
    kind: Kind
    direction: Direction | None
    size: float  # how far the level or the spread moved, signed, in the stream's units
    before: Regime
    after: Regime

    @property
    def relative_change(self) -> float | None:
        """The size as a signed share of the level before; None from a level of zero."""
        if not self.before.level:
            return None
        share = self.size / abs(self.before.level)
        return share if math.isfinite(share) else None


@dataclass(slots=True)
class Step:
    """The scores that one update made final, from `first_index` on, and the changes it found."""

    first_index: int
    scores: NDArray[np.float64]  # NaN where the value was missing
    outliers: NDArray[np.float64]  # P(a lone spike); NaN where the model has no such notion
    changes: list[Change]


@dataclass(slots=True)
class Result:
    """A whole series' scores, NaN where missing or pending, and its changes."""

    scores: NDArray[np.float64]
    outliers: NDArray[np.float64]
    changes: list[Change]


@dataclass(slots=True)
class RunLength:
    """The posterior over where the current segment began, shortest run first.

    A run length is the number of points since the segment's first, so 0 means that the newest
    point opened it. Old, similar starts are pooled: an entry stands for every run length from
    `shortest` to `longest`, of which `run_length` is the likeliest.
    """

    run_length: NDArray[np.int64]
    shortest: NDArray[np.int64]
    longest: NDArray[np.int64]
    probability: NDArray[np.float64]


@dataclass(slots=True)
class Forecast:
    """The next point's predictive distribution: its centre and its central 95% interval."""

    mean: float | None
    interval: tuple[float, float] | None
    shares: dict[str, float] | None = None
