"""Choosing the nodes: every row of a short series, and in a long one the rows that matter.

A scan at every scale finds where a change could be. Each node then stands for the rows around it,
as in a quadrature rule, and the gaps beside a node are divided for as long as it is probable.
"""

import math
from dataclasses import dataclass

import numpy as np

from detector.compiling import Floats, Ints
from detector.fits.changepoints import lattice
from detector.fits.changepoints.family import Family
from detector.fits.changepoints.lattice import Lattice

_EXACT_ROWS, _EXACT_ROWS_FOR_ONE = 700, 20_000  # up to here every row is a node; with one change
RESOLUTION = 0.02  # the probability that one node may hold on behalf of other rows
_SUSPECT = math.log(3e-3)  # a window's odds of holding a change, for it to get nodes
_GRID = 32  # nodes that are spread evenly in any case
_SUSPECTS_A_CHANGE = 3  # kept under a given count, where the cost is the square of the nodes
_MOST_SEGMENTS = 1_500_000  # and changes that the data does not bear out could be anywhere
_ROUNDS = 16


@dataclass
class Search:
    """`cuts` are the rows where a segment may begin, then the row count. `picked` index them."""

    cuts: Ints
    count: int | None
    picked: Ints
    expected: float = 0.0  # changes, which sets their prior odds

    @classmethod
    def start(cls, family: Family, cuts: Ints, count: int | None) -> "Search":
        """With the nodes that a first look suggests."""
        last = len(cuts) - 1
        few = last <= _EXACT_ROWS and last**2 * (count or 0) <= 2 * _MOST_SEGMENTS
        if few or (count == 1 and last <= _EXACT_ROWS_FOR_ONE):
            return cls(cuts, count, np.arange(last + 1))
        places, strides, gains = _scan(family, cuts)
        plain = len(np.unique(places[(gains > math.log(last) + 3) & (strides <= 16)] // 64))
        search = cls(cuts, count, np.empty(0, np.int64), plain)
        kept = np.flatnonzero(gains + np.log(strides * search.odds) > _SUSPECT)
        if count is not None:
            kept = kept[
                np.argsort(-gains[kept], kind="stable")[: _SUSPECTS_A_CHANGE * (count + 20)]
            ]
        grid = np.linspace(0, last, _GRID + (count or 0)).astype(np.int64)
        near = (places[kept, None] + strides[kept, None] * np.arange(-1, 2)).ravel()
        search.picked = np.unique(np.append(near, grid).clip(0, last))
        return search

    @property
    def odds(self) -> float:
        """The prior odds of a change at a row.

        The number of changes is Poisson, with a mean that is Exponential(1) a priori, so each
        further change is half as likely. That mean is set to its posterior expectation.
        """
        return (self.expected + 1) / 2 / len(self.cuts)

    @property
    def exact(self) -> bool:
        """Whether every segmentation is summed over."""
        return len(self.picked) == len(self.cuts) or self.count == 0

    def widths(self) -> Floats:
        """How many cuts each node stands for."""
        return np.concatenate([[1.0], (self.picked[2:] - self.picked[:-2]) / 2, [1.0]])

    def build(self, family: Family) -> Lattice:
        """The lattice on the nodes as they are."""
        nodes = self.cuts[self.picked]
        if self.count is None:
            return lattice.with_hazard(family, nodes, self.widths(), self.odds)
        return lattice.with_count(family, nodes, self.widths(), self.count)

    def settle(self, family: Family) -> Lattice:
        """The lattice, once neither the nodes nor the odds need to change."""
        for _ in range(_ROUNDS):
            built = self.build(family)
            if self.count is None:
                built = self._settle_odds(built)
            chances, gaps = built.peak_chances(), np.diff(self.picked)
            beside = np.maximum(chances[:-1], chances[1:]) * (gaps > 1)
            crowded = self.count is not None and len(built.segments[0]) > _MOST_SEGMENTS / 3
            if beside.max() <= RESOLUTION or crowded:
                return built
            wide = beside > RESOLUTION / 3  # which saves a round or two
            left, size = self.picked[:-1][wide, None], gaps[wide, None]
            steps = [size * np.arange(1, 4) // 4, np.ones_like(size), size - 1]
            needed = np.convolve(chances, np.ones(5), "same") > 1e-9
            needed[[0, -1]] = True
            kept = self.picked if self.count is None else self.picked[needed]
            self.picked = np.union1d(kept, (left + np.hstack(steps)).ravel())
        return self.build(family)

    def _settle_odds(self, built: Lattice) -> Lattice:
        for _ in range(_ROUNDS):
            odds, found = self.odds, float(built.node_chances().sum())
            if abs(found - self.expected) < 0.03 * (found + 1):
                break
            self.expected = found
            scores = built.scores + math.log(self.odds / odds) * (built.targets < built.targets[-1])
            built = Lattice(built.nodes, built.sources, built.targets, scores, None)
        return built

    def unresolved(self, built: Lattice) -> float:
        """The most of a change's probability that a node holds on behalf of other rows."""
        return 0.0 if self.exact else float(built.peak_chances()[self.widths() > 1].max(initial=0))


def _scan(family: Family, cuts: Ints) -> tuple[Ints, Ints, Floats]:
    """Where splitting a window gains more than in the windows beside it: place, stride and gain."""
    last, stride, found = len(cuts) - 1, 2, []
    while stride < last / 2:
        places = np.arange(stride, last, stride)
        marks = cuts[np.arange(-stride, last + 3 * stride, stride).clip(0, last)]
        halves, count = family.evidence(marks[:-2], marks[2:]), len(places)
        whole = family.evidence(marks[:count], marks[4 : count + 4])
        gains = halves[:count] + halves[2 : count + 2] - whole
        around = np.pad(gains, 1, constant_values=-np.inf)
        peaks = np.flatnonzero((gains > around[:-2]) & (gains >= around[2:]))
        found.append((places[peaks], np.full(len(peaks), stride), gains[peaks]))
        stride *= 2
    places, strides, gains = map(np.concatenate, zip(*found, strict=True))
    return places, strides, gains
