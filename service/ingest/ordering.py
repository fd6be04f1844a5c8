"""The rules on time: which of a request's points are new, duplicates, late or too far ahead."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from detector import Floats
from service.errors import ConflictError, InvalidError
from service.store.rows import TIME, VALUE, Rows
from service.times import rfc3339

MAX_SECONDS_AHEAD = 600


def _points(times: Floats, values: Floats) -> list[tuple[float, float]]:
    # Infinity is never stored, so it can stand for NaN, which equals nothing.
    comparable = np.where(np.isnan(values), np.inf, values)
    return list(zip(times.tolist(), comparable.tolist(), strict=True))


def stored_points(rows: Rows) -> Counter[tuple[float, float]]:
    """How often each timestamp and value is stored."""
    return Counter(_points(rows.cells[:, TIME], rows.cells[:, VALUE]))


def new_points(
    times: Floats,
    values: Floats,
    newest: float,
    now: float,
    history: Callable[[float], Rows],
    keep_ties: bool,
) -> tuple[Floats, Floats]:
    """The points to append, in time order. The rest are duplicates, or else all are refused.

    `history(t)` gives the stored rows from time t on. With `keep_ties`, a point equal to one at
    the newest timestamp is new, unless the request plainly sends stored points again.
    """
    order = None
    if len(times) > 1 and np.count_nonzero(times[1:] < times[:-1]):
        order = times.argsort(kind="stable")
        times, values = times[order], values[order]

    def row_of(position: int) -> int:
        return position if order is None else int(order[position])

    if times[-1] > now + MAX_SECONDS_AHEAD:
        position = int(times.searchsorted(now + MAX_SECONDS_AHEAD, "right"))
        raise InvalidError(
            f"timestamp {rfc3339(times[position])} is more than {MAX_SECONDS_AHEAD // 60} minutes "
            f"ahead of the server's clock ({rfc3339(round(now))}), and would make later points "
            "late",
            row_of(position),
        )
    if times[0] > newest or (keep_ties and times[0] == newest):
        return times, values

    overlap = int(times.searchsorted(newest, "right"))
    stored = stored_points(history(float(times[0])))
    keep = np.ones(len(times), bool)
    for position, point in enumerate(_points(times[:overlap], values[:overlap])):
        if stored[point] > 0:
            keep[position] = False
            stored[point] -= keep_ties and point[0] == newest
        elif point[0] < newest:
            raise ConflictError(
                f"the point at {rfc3339(point[0])} is late: the stream has reached "
                f"{rfc3339(newest)} and its retained points do not include this one",
                row_of(position),
            )
    return times[keep], values[keep]
