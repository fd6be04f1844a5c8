"""Weighted moments of any run of rows, in constant time.

They come from running sums. A short run far along a long series would lose every digit to
cancellation, so each sum is a pair of doubles whose second holds the rounding error of the first
(Dekker 1971).
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from detector.compiling import Floats, Ints, unreordered

_Pair: TypeAlias = tuple[float, float]


class Moments(NamedTuple):
    """For each run: rows that count, their weight, means, and sums of products about the means."""

    rows: Floats
    weight: Floats
    x: Floats
    y: Floats
    xx: Floats
    xy: Floats
    yy: Floats


@unreordered
def _add(a: _Pair, b: _Pair) -> _Pair:
    total = a[0] + b[0]
    part = total - a[0]
    error = (a[0] - (total - part)) + (b[0] - part) + a[1] + b[1]
    high = total + error
    return high, error - (high - total)


@unreordered
def _multiply(a: _Pair, b: _Pair) -> _Pair:
    big_a, big_b = 134_217_729.0 * a[0], 134_217_729.0 * b[0]  # 2^27 + 1 splits a double in two
    high_a, high_b = big_a - (big_a - a[0]), big_b - (big_b - b[0])
    low_a, low_b, product = a[0] - high_a, b[0] - high_b, a[0] * b[0]
    error = (high_a * high_b - product) + high_a * low_b + low_a * high_b + low_a * low_b
    return product, error + a[0] * b[1] + a[1] * b[0]


@unreordered
def _accumulate(weights: Floats, xs: Floats, ys: Floats, sums: Floats) -> None:
    for row in range(len(weights)):
        w, x, y = (weights[row], 0.0), (xs[row], 0.0), (ys[row], 0.0)
        wx, wy = _multiply(w, x), _multiply(w, y)
        terms = (w, wx, wy, _multiply(wx, x), _multiply(wx, y), _multiply(wy, y))
        for k in range(6):
            total = _add((sums[row, k], sums[row, k + 6]), terms[k])
            sums[row + 1, k], sums[row + 1, k + 6] = total
        sums[row + 1, 12] = sums[row, 12] + (weights[row] > 0.0)


@unreordered
def _between(sums: Floats, start: int, stop: int, k: int) -> _Pair:
    return _add((sums[stop, k], sums[stop, k + 6]), (-sums[start, k], -sums[start, k + 6]))


@unreordered
def _centred(products: _Pair, a: _Pair, b: _Pair, weight: _Pair) -> float:
    return _add(_multiply(products, weight), _multiply((-a[0], -a[1]), b))[0] / weight[0]


@unreordered
def _of_runs(sums: Floats, starts: Ints, stops: Ints, out: Floats) -> None:
    for run in range(len(starts)):
        i, j = starts[run], stops[run]
        rows = out[0, run] = sums[j, 12] - sums[i, 12]
        if rows:
            w, x, y = _between(sums, i, j, 0), _between(sums, i, j, 1), _between(sums, i, j, 2)
            out[1, run], out[2, run], out[3, run] = w[0], x[0] / w[0], y[0] / w[0]
            if rows > 1:
                xx = _centred(_between(sums, i, j, 3), x, x, w)
                out[6, run] = max(_centred(_between(sums, i, j, 5), y, y, w), 0.0)
                if xx > 1e-28 * sums[j, 3]:  # or else the rows all have one x
                    out[4, run], out[5, run] = xx, _centred(_between(sums, i, j, 4), x, y, w)


class RunningSums:
    """A row with no weight does not count, though its x and y must be finite."""

    def __init__(self, weights: Floats, x: Floats, y: Floats) -> None:
        self._sums = np.zeros((len(weights) + 1, 13))
        _accumulate(weights, x, y, self._sums)

    def moments(self, starts: Ints, stops: Ints) -> Moments:
        """Of the rows from each start up to its stop."""
        out = np.zeros((7, len(starts)))
        _of_runs(self._sums, starts, stops, out)
        return Moments(*out)
