"""The sum over all segmentations whose changes fall on given nodes (Fearnhead 2006).

A segment is an edge from one node to a later one, so a segmentation is a path, and one pass each
way gives every segment's posterior probability.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from detector.compiling import Floats, Ints, entry_point
from detector.errors import FitError
from detector.fits.changepoints.family import Family

_NEGLIGIBLE = (1e-9, 3e-6)  # a segment's probability: in a short series, and among many changes
_BLOCK = 24  # nodes whose edges are scored at once: fewer prune sooner, and cost more calls
_HOPELESS = 36.0  # a start that is this far behind starting afresh, in logs, will not recover
_MOST_OPEN = 700  # starts that are kept open, which bounds the cost of a node


@entry_point
def _sum_paths(sources: Ints, targets: Ints, scores: Floats, totals: Floats, step: int) -> None:
    """Add each edge's paths to its target, in logs. With a step of 1, columns count segments."""
    for edge in range(len(scores)):
        for column in range(step, totals.shape[1]):
            new = totals[sources[edge], column - step] + scores[edge]
            old = totals[targets[edge], column]
            if new > old - 37.0:
                gap = abs(new - old)
                totals[targets[edge], column] = max(new, old) + math.log1p(math.exp(-gap))


@dataclass
class Lattice:
    """`nodes` are rows, from 0 to the row count. Edges are sorted by their targets.

    With a `count`, every placing of that many changes is equally likely a priori. With none, the
    scores include the prior odds of each change.
    """

    nodes: Ints
    sources: Ints
    targets: Ints
    scores: Floats
    count: int | None

    def _totals(self, columns: int, step: int, backward: bool = False) -> Floats:
        totals = np.full((len(self.nodes), columns), -np.inf)
        totals[-backward, 0] = 0.0
        edges = (self.sources, self.targets, self.scores)
        if backward:
            edges = (self.targets[::-1].copy(), self.sources[::-1].copy(), self.scores[::-1].copy())
        _sum_paths(*edges, totals, step)
        return totals

    @property
    def _shape(self) -> tuple[int, int]:
        return (1, 0) if self.count is None else (self.count + 2, 1)

    @cached_property
    def _before(self) -> Floats:
        return self._totals(*self._shape)

    @property
    def evidence(self) -> float:
        """The log of the sum over all paths."""
        if not math.isfinite(total := float(self._before[-1, -1])):
            raise FitError("y: these values are too large or too small to fit: rescale them")
        return total

    @cached_property
    def segments(self) -> tuple[Ints, Ints, Floats]:
        """The edges that matter; with a count, each one's place in the path; their probability."""
        after, found = self._totals(*self._shape, backward=True), []
        many = len(self.nodes) > 2 * _MOST_OPEN if self.count is None else self.count > 8
        least = math.log(_NEGLIGIBLE[many])
        for place in range((self.count or 0) + 1):
            logs = self._before[self.sources, place] + self.scores - self.evidence
            logs += after[self.targets, (self.count or 0) - place]
            edges = np.flatnonzero(logs > least)
            found.append((edges, np.full(len(edges), place), np.exp(logs[edges])))
        edges, places, chances = map(np.concatenate, zip(*found, strict=True))
        return edges, places, chances

    def node_chances(self) -> Floats:
        """The probability of a change at each node."""
        edges, _, chances = self.segments
        totals = np.bincount(self.targets[edges], chances, len(self.nodes))
        return np.append(totals[:-1], 0.0)

    def peak_chances(self) -> Floats:
        """The same, but with a count, of whichever one change is likeliest there."""
        edges, places, chances = self.segments
        size = len(self.nodes)
        totals = np.bincount(places * size + self.targets[edges], chances, (places[-1] + 1) * size)
        return np.append(totals.reshape(-1, size).max(axis=0)[:-1], 0.0)

    def trimmed(self) -> "Lattice":
        """With only the edges that matter."""
        edges = np.bincount(self.segments[0], minlength=len(self.scores)) > 0
        sources, targets, scores = self.sources[edges], self.targets[edges], self.scores[edges]
        return Lattice(self.nodes, sources, targets, scores, self.count)

    def count_chances(self, most: int) -> Floats:
        """The probability of each number of changes, up to this many."""
        return np.asarray(np.exp(self._totals(most + 2, 1)[-1, 1:] - self.evidence))


def _score(family: Family, starts: Ints, stops: Ints, rows: int) -> Floats:
    scores = family.evidence(starts, stops)
    if family.head_start is not None:
        scores += family.head_start[starts]
    if family.shortest > 1:
        scores[stops - starts < min(family.shortest, rows)] = -np.inf
    return scores


def with_count(family: Family, nodes: Ints, widths: Floats, count: int) -> Lattice:
    """Every edge that a path with this many changes could use. A node stands for `widths` rows."""
    last = len(nodes) - 1
    if count > 1:
        targets, sources = map(np.ascontiguousarray, np.tril_indices(last + 1, -1))
    else:
        inner = np.arange(1, last) if count else np.empty(0, np.int64)
        sources = np.concatenate([0 * inner, inner if count else [0]])
        targets = np.concatenate([inner, np.full(max(len(inner), 1), last)])
    scores = _score(family, nodes[sources], nodes[targets], nodes[-1]) + np.log(widths)[targets]
    return Lattice(nodes, sources, targets, scores, count)


def with_hazard(family: Family, nodes: Ints, widths: Floats, odds: float) -> Lattice:
    """Edges for any number of changes, each with these prior odds at a row.

    A start is closed once a later change has plainly beaten it, so a long series has few edges.
    """
    tolls = np.append(np.log(widths[:-1] * odds), 0.0)
    totals = np.full((len(nodes), 1), -np.inf)
    totals[0] = 0.0
    opened, blocks = np.zeros(1, np.int64), []
    for first in range(1, len(nodes), _BLOCK):
        ends = np.arange(first, min(first + _BLOCK, len(nodes)))
        opened = np.append(opened, ends[:-1])
        end, start = np.nonzero(opened < ends[:, None])
        sources, targets = opened[start], ends[end]
        scores = _score(family, nodes[sources], nodes[targets], nodes[-1]) + tolls[targets]
        _sum_paths(sources, targets, scores, totals, 0)
        blocks.append((sources, targets, scores))

        last = scores[-len(opened) :]
        behind = totals[ends[-1], 0] - totals[opened, 0] - last + tolls[ends[-1]]
        behind[last == -np.inf] = 0.0  # too young to be a segment yet
        kept = np.flatnonzero(behind < _HOPELESS)
        if len(kept) > _MOST_OPEN:
            kept = np.sort(kept[np.argpartition(behind[kept], _MOST_OPEN)[:_MOST_OPEN]])
        opened = np.append(opened[kept], ends[-1])
    sources, targets, scores = map(np.concatenate, zip(*blocks, strict=True))
    return Lattice(nodes, sources, targets, scores, None)
