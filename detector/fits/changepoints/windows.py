"""From each node's probability of a change to the few changes that are worth naming."""

import numpy as np

from detector.compiling import Floats, Ints

_CORE = 0.5  # a change is named if some stretch holds this much probability
_WHOLE = 0.995  # and its window grows until it holds this much
_REACH = 12  # or is this many times as wide, so that it stays clear of other changes


def find_windows(nodes: Ints, chances: Floats) -> list[tuple[int, int]]:
    """For each change, the range of nodes where it may be. The sharpest claim theirs first."""
    live = np.flatnonzero(chances > 1e-7)
    rows, masses = nodes[live].tolist(), chances[live].tolist()
    total = np.concatenate([[0.0], np.cumsum(masses)])
    stops = total.searchsorted(total[:-1] + _CORE)
    starts = np.flatnonzero(stops <= len(live))
    stops = stops[starts]
    widths = nodes[live[stops - 1]] - nodes[live[starts]]
    order = np.lexsort((total[starts] - total[stops], widths))
    claimed, windows = bytearray(len(live)), []
    for start, stop in zip(starts[order].tolist(), stops[order].tolist(), strict=True):
        if claimed.find(1, start, stop) >= 0:
            continue
        low, high, mass = rows[start], rows[stop - 1], total[stop] - total[start]
        while mass < _WHOLE:
            left = low - rows[start - 1] if start and not claimed[start - 1] else np.inf
            right = rows[stop] - high if stop < len(live) and not claimed[stop] else np.inf
            if min(left, right) > _REACH * (high - low + 2):
                break
            taken = start - 1 if left <= right else stop
            if mass + masses[taken] > 2 - _WHOLE + masses[taken] / 2:  # it is another change's
                break
            start, stop, mass = min(start, taken), max(stop, taken + 1), mass + masses[taken]
        claimed[start:stop] = b"\1" * (stop - start)
        windows.append((int(live[start]), int(live[stop - 1]) + 1))
    return sorted(windows)
