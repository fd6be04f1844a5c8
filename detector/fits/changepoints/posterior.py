"""The posterior as a list of the segments that there might be, and whole paths drawn from it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from detector.compiling import Floats, Ints
from detector.fits.changepoints.family import Family, MeanAndVariance
from detector.fits.changepoints.lattice import Lattice

_MOST_PAIRS = 2_000_000  # of a segment and a row, for moments to be exact
_MOST_COUNTING = 30_000_000  # edges times counts, likewise


@dataclass
class Posterior:
    """A segment appears once for each form, each place in a path of given length, and each sigma.

    Segments are sorted by their place, then their start, then their sigma.
    """

    family: Family
    nodes: Ints
    lattices: list[tuple[Lattice, float]]  # with each one's probability
    starts: Ints
    stops: Ints
    places: Ints
    chances: Floats
    beliefs: Floats
    followers: Ints  # the range of segments that can come next

    @classmethod
    def of(cls, parts: Iterable[tuple[Family, Lattice, float]]) -> "Posterior":
        """Mix lattices on the same nodes, given the log of each one's weight."""
        pieces: list[tuple[Any, ...]] = []
        lattices, logs = [], []
        for number, (family, whole, log_weight) in enumerate(parts):
            edges, places, chances = whole.segments
            starts, stops = whole.nodes[whole.sources[edges]], whole.nodes[whole.targets[edges]]
            for shares, beliefs in family.beliefs(starts, stops):
                pieces.append(
                    (starts, stops, places, 0 * places + number, chances * shares, beliefs)
                )
            lattices.append(whole.trimmed())
            logs.append(log_weight)
            if log_weight == max(logs):
                likeliest = family
        weights = np.exp(np.array(logs) - max(logs))
        weights /= weights.sum()
        starts, stops, places, numbers, chances, beliefs = (
            np.concatenate(column, axis=-1) for column in zip(*pieces, strict=True)
        )
        rows, advance = whole.nodes[-1], whole.count is not None
        states = (places * (rows + 1) + starts) * len(logs) + numbers
        onward = ((places + advance) * (rows + 1) + stops) * len(logs) + numbers
        kept = np.flatnonzero((chances := chances * weights[numbers]) > 1e-9)
        kept = kept[states[kept].argsort(kind="stable")]
        while True:  # until no segment leads only to ones that were too unlikely to keep
            low, high = (states[kept].searchsorted(onward[kept] + side) for side in (0, 1))
            if (sound := (low < high) | (stops[kept] == rows)).all():
                break
            kept = kept[sound]
        return cls(
            likeliest,
            whole.nodes,
            list(zip(lattices, weights.tolist(), strict=True)),
            starts[kept],
            stops[kept],
            places[kept],
            chances[kept],
            beliefs.take(kept, axis=1),
            np.column_stack([low, high]),
        )

    @property
    def count(self) -> int | None:
        """The number of changes, if it was given."""
        return self.lattices[0][0].count

    def node_chances(self, place: int | None = None) -> Floats:
        """The probability of a change at each node: of any, or of the one that ends a place."""
        own = slice(None) if place is None else self.places == place
        nodes = self.nodes.searchsorted(self.stops[own])
        return np.append(np.bincount(nodes, self.chances[own], len(self.nodes))[:-1], 0.0)

    def draw_paths(self, draws: int, rng: np.random.Generator) -> "Paths":
        """Walk from the first row to the last, choosing each next segment."""
        total, rows = np.append(0.0, self.chances.cumsum()), self.nodes[-1]
        walkers, steps = np.arange(draws), []
        low, high = np.zeros(draws, np.int64), np.full(draws, np.count_nonzero(self.starts == 0))
        while len(walkers):
            wanted = total[low] + rng.random(len(walkers)) * (total[high] - total[low])
            first, last = low.min(), high.max()
            chosen = first + total[first:last].searchsorted(wanted, "right") - 1
            steps.append((walkers, chosen := chosen.clip(low, high - 1)))
            going = self.stops[chosen] < rows
            walkers, (low, high) = walkers[going], self.followers[chosen[going]].T
        walkers, segments = map(np.concatenate, zip(*steps, strict=True))
        order = walkers.argsort(kind="stable")
        walkers, segments = walkers[order], segments[order]
        drawn = self.family.draw(self.beliefs.take(segments, axis=1), rng)
        return Paths(draws, int(rows), walkers * (rows + 1) + self.stops[segments], segments, drawn)

    def count_chances(self, paths: "Paths") -> Floats:
        """The probability of each number of changes: exact, unless there are very many."""
        drawn = np.bincount(paths.counts()) / paths.draws
        most = len(drawn) + 2
        if self.count is not None or len(self.starts) * most > _MOST_COUNTING:
            return drawn
        return np.asarray(sum(share * each.count_chances(most) for each, share in self.lattices))

    def covering(self, rows: Ints, paths: "Paths") -> tuple[Ints, Ints, Floats]:
        """The segments that may hold some sorted rows: the row's position, segment and chance."""
        first, stop = rows.searchsorted(self.starts), rows.searchsorted(self.stops)
        if (pairs := int((stop - first).sum())) > _MOST_PAIRS:
            draws = min(max(_MOST_PAIRS // len(rows), 100), paths.draws)
            segments = paths.segments[paths.at(rows, draws)].ravel()
            return np.arange(len(rows)).repeat(draws), segments, np.full(len(segments), 1 / draws)
        segments = np.arange(len(first)).repeat(stop - first)
        positions = np.arange(pairs) - ((stop - first).cumsum() - stop)[segments]
        return positions, segments, self.chances[segments]


def mixer(groups: Ints, chances: Floats) -> Callable[[Floats, Floats], MeanAndVariance]:
    """A function from the moments of a mixture's parts to those of each group's mixture."""
    shares = chances / np.bincount(groups, chances)[groups]

    def mix(means: Floats, variances: Floats) -> MeanAndVariance:
        mean: Any = np.bincount(groups, shares * means)
        spread: Any = np.bincount(groups, shares * (variances + (means - mean[groups]) ** 2))
        return mean, spread

    return mix


@dataclass
class Paths:
    """The segments of each draw in turn, with parameters drawn for each."""

    draws: int
    rows: int
    keys: Ints  # the draw and the segment's stop, as one number
    segments: Ints
    drawn: dict[str, Floats]

    def counts(self) -> Ints:
        """The number of changes in each draw."""
        return np.bincount(self.keys // (self.rows + 1)) - 1

    def at(self, rows: Ints, draws: int) -> Ints:
        """For each row and each of the first draws, the position of the segment that holds it."""
        wanted = np.arange(draws)[:, None] * (self.rows + 1) + rows
        return self.keys.searchsorted(wanted, "right").T

    def parameters(self, positions: Ints) -> dict[str, Floats]:
        """The parameters at some positions."""
        return {name: values[positions] for name, values in self.drawn.items()}
