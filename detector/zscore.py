"""The moving z-score: a simple measure of how odd each point is."""

import math
from typing import Any

import numpy as np

from detector.compiling import Floats, entry_point
from detector.errors import SettingsError
from detector.series import as_numbers


@entry_point
def _fill(values: Floats, window: int, tails: Floats, scores: Floats) -> None:
    # Each window is the tail of one block joined to the head of the next. Nothing is ever taken
    # out of a running sum, so a huge value leaves no trace once it has passed.
    for block in range(window, len(values), window):
        mean = squares = 0.0
        for count in range(1, window + 1):
            miss = values[block - count] - mean
            mean += miss / count
            squares += miss * miss * (count - 1) / count
            tails[0, window - count], tails[1, window - count] = mean, squares
        mean = squares = 0.0
        for count in range(min(window, len(values) - block)):
            gap, share = mean - tails[0, count], count / window
            total = tails[1, count] + squares + gap * share * gap * (window - count)
            distance = abs(values[block + count] - tails[0, count] - share * gap)
            scores[block + count] = distance / math.sqrt(total / window) if distance else 0.0
            miss = values[block + count] - mean
            mean += miss / (count + 1)
            squares += miss * miss * count / (count + 1)


def moving_zscore(values: Any, window: int) -> Floats:
    """Each point's distance from the mean of the `window` before it, in their population sd.

    Missing points are passed over, and score NaN, as do the first `window`. A point that leaves
    a flat window scores infinity.

    >>> moving_zscore([12.2, 11.7, 12.5, 21.4, 10.8, 11.2], 3).round(4).tolist()
    [nan, nan, nan, 28.0822, 1.0009, 0.796]
    """
    if not isinstance(window, int | np.integer) or window < 2:
        raise SettingsError(f"window: {window!r} is not a whole number of 2 or more")
    numbers = as_numbers(values)
    present = ~np.isnan(numbers)
    known, scores = numbers[present], np.full(len(numbers), np.nan)
    if len(known) > window:
        own = np.full(len(known), np.nan)
        _fill(known, int(window), np.empty((2, window)), own)
        scores[present] = own
    return scores
