"""The contract between the search for changes and a model of one segment."""

from abc import ABC, abstractmethod
from typing import TypeAlias

import numpy as np

from detector.compiling import Floats, Ints

MeanAndVariance: TypeAlias = tuple[Floats, Floats]


class Family(ABC):
    """A segment is the rows from a start up to a stop. Methods take many at once.

    A *belief* is the posterior of one segment's parameters, as a column of numbers.
    """

    shortest = 1  # rows in a segment
    head_start: Floats | None = None  # for each row, further log odds that a segment begins there
    constant = 0.0  # the part of the log likelihood that no segmentation affects

    @abstractmethod
    def evidence(self, starts: Ints, stops: Ints) -> Floats:
        """The log likelihood of each segment, with its parameters integrated out."""

    @abstractmethod
    def beliefs(self, starts: Ints, stops: Ints) -> list[tuple[Floats, Floats]]:
        """For each form that a segment may take, its probability and its belief."""

    @abstractmethod
    def parameters(self, beliefs: Floats) -> dict[str, MeanAndVariance]:
        """The moments of each parameter. `{}` in a name stands for the segment's number."""

    @abstractmethod
    def predict(self, beliefs: Floats, rows: Ints) -> tuple[Floats, Floats, Floats]:
        """At each row: the mean and variance of the expected value, and the noise's variance."""

    @abstractmethod
    def draw(self, beliefs: Floats, rng: np.random.Generator) -> dict[str, Floats]:
        """One draw of the parameters from each belief. Names that start with _ are its own."""

    @abstractmethod
    def expected(self, drawn: dict[str, Floats], rows: Ints) -> Floats:
        """The expected value at each row, given drawn parameters."""

    @abstractmethod
    def simulate(self, drawn: dict[str, Floats], rows: Ints, rng: np.random.Generator) -> Floats:
        """An observation at each row, given drawn parameters."""
