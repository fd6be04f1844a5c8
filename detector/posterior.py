"""One stream's run-length posterior and its model's memory: driving them, and reading them."""

import math
import threading
from collections.abc import Callable
from functools import cache
from typing import Any, cast

import numba
import numpy as np

from detector import decision, hypotheses
from detector.compiling import Floats
from detector.hypotheses import COUNT, FIRST, START, STATISTICS, TIME, WEIGHT
from detector.models import MODELS, model_for
from detector.models.base import Model
from detector.recursion import Progress
from detector.results import Change, Direction, Forecast, Kind, Regime, RunLength, Step
from detector.series import NO_TIMES
from detector.settings import Settings

_KINDS: dict[float, Kind] = {
    decision.LEVEL: "level",
    decision.SPREAD: "spread",
    decision.TREND: "trend",
    decision.MIX: "mix",
}


@cache
def _machine_code(model: type[Model]) -> Callable[..., Progress]:
    """A model's `advance`, without the dispatcher's look at every argument's type."""
    table, advance = np.empty((1, 1)), cast(Any, model.advance)
    state = (table, np.zeros(1, hypotheses.RUN), np.zeros(1, model.memory))
    batch = (NO_TIMES, NO_TIMES, NO_TIMES, table, table, NO_TIMES)
    return cast(
        Callable[..., Progress], advance.compile((numba.typeof(state), numba.typeof(batch)))
    )


class _PointCall(threading.local):
    """A model's machine code and each thread's arrays for one point, which so needs none."""

    def __init__(self, model: type[Model], width: int) -> None:
        cells, rows = np.empty(4), np.empty((1, width))
        value, time, scores = cells[:1], cells[1:2], cells[2:].reshape(2, 1)
        batches = [(value, time, clock, scores, rows, NO_TIMES) for clock in (NO_TIMES, time)]
        self.parts: tuple[Any, ...] = (_machine_code(model), cells.data, batches, rows)


_point_call = cache(_PointCall)


def compile_model(name: str) -> None:
    """Compile a model's kernel now, or load it from the cache, so that no update waits for it."""
    _machine_code(MODELS[name])


class Posterior:
    """`run` and `memory` are views of what the kernels change, so they are never replaced."""

    __slots__ = ("_call", "_mean", "_state", "_width", "memory", "model", "run", "table")

    def __init__(self, settings: Settings) -> None:
        self.model = model = model_for(settings)
        young, before = hypotheses.young_columns(settings.lag), STATISTICS + model.statistics
        rows = before + (1 + model.described if model.inherits else 0)
        self.table = np.zeros((rows, young + hypotheses.OLD_COLUMNS))
        self._state = (self.table, np.zeros(1, hypotheses.RUN), np.zeros(1, model.memory))
        self.run, self.memory = run, _ = self._state[1][0], self._state[2][0]
        run["lag"], run["young"], run["before"] = settings.lag, young, before
        run["hazard"] = 1 / settings.expected_runlength
        self.set_bar(settings)
        self._width = decision.REGIMES + 2 * (1 + model.described)  # of a change's row
        self._call: _PointCall | None = None
        self._mean: float | None = math.nan  # None until a restored one is worked out

    def set_bar(self, settings: Settings) -> None:
        """Take the probability and the evidence that a change needs."""
        self.run["threshold"] = threshold = settings.threshold
        odds = threshold / (1 - threshold)
        self.run["evidence"] = math.log(settings.expected_runlength * odds)

    def restore(self, run: np.void, memory: np.void, columns: Floats) -> None:
        """Go on from saved records, and the table's columns in use."""
        table, self._state[1][0], self._state[2][0] = self.table, run, memory
        table[:, : run["size"]], self._mean = columns.reshape(len(table), -1), None

    @property
    def columns(self) -> Floats:
        """The hypotheses in use."""
        return self.table[:, : self.run["size"]]

    def advance(
        self, first: int, stop: int, values: Floats, times: Floats, clock: Floats, densities: Floats
    ) -> Step:
        """Take in values, after which the rows from `first` to `stop` are pending or final."""
        scores = np.empty((2, stop - first))
        # Room for as many changes as there could be: pages that stay unwritten take no memory.
        rows = np.empty((len(values) // decision.MIN_RUN + 2, self._width))
        batch = (values, times, clock, scores, rows, densities)
        final, found, self._mean = self.model.advance(self._state, batch)
        changes = []
        if found:
            changes = [self._change(row, len(clock) > 0) for row in rows[:found].tolist()]
        return Step(first, scores[0, :final], scores[1, :final], changes)

    def advance_point(
        self, value: float, time: float, clocked: bool
    ) -> tuple[float, float, list[Change]]:
        """`advance` for one point that makes one row final: its score and outlier, and changes."""
        if self._call is None:
            self._call = _point_call(type(self.model), self._width)
        kernel, cells, batches, rows = self._call.parts
        cells[0], cells[1] = value, time
        _, found, self._mean = kernel(self._state, batches[clocked])
        return cells[2], cells[3], [self._change(rows[0].tolist(), clocked)] if found else []

    def end_regime(self, first: int, stop: int) -> Floats:
        """Drop every hypothesis. Returns the pending rows' scores, on what has been seen."""
        scores, size = np.full(stop - first, np.nan), self.run["size"]
        pending = self.table[:, max(size - self.run["lag"], 1) : size]
        scores[:1] = 0.0  # stands if the segment's very first point is still pending
        scores[pending[START].astype(int) - first] = pending[WEIGHT]
        self.run["size"] = self.run["leader"] = 0
        self.model.reset(self.memory)
        self._mean = math.nan
        return scores

    def _change(self, row: list[float], clocked: bool) -> Change:
        model, memory = self.model, self.memory
        middle = decision.REGIMES + 1 + model.described
        kind, size = _KINDS[row[decision.KIND]], row[decision.SIZE]
        directed = kind != "mix" or model.settings.ordered
        direction: Direction | None = ("up" if size > 0 else "down") if directed else None
        timed = not math.isnan(row[decision.DETECTED_TIMESTAMP])
        return Change(
            index=int(row[decision.INDEX]),
            timestamp=row[decision.TIMESTAMP] if timed else None,
            interval=(int(row[decision.LOW]), int(row[decision.HIGH])),
            detected_index=int(row[decision.DETECTED_INDEX]),
            detected_timestamp=row[decision.DETECTED_TIMESTAMP] if timed else None,
            probability=row[decision.PROBABILITY],
            kind=kind,
            direction=direction,
            size=model.size(memory, size),
            before=_with_unit(model.regime(memory, row[decision.REGIMES : middle]), clocked),
            after=_with_unit(model.regime(memory, row[middle:]), clocked),
        )

    def mean_run_length(self) -> float:
        """The posterior's mean; NaN if it is empty."""
        if self._mean is None and self.run["size"]:
            self.advance(0, 0, NO_TIMES, NO_TIMES, NO_TIMES, NO_TIMES)
        return math.nan if self._mean is None else self._mean

    def run_length(self) -> RunLength:
        """The posterior, shortest run first. Missing points count in it."""
        columns = self.columns[:, ::-1]
        ages = (columns[START, :1] - columns[[START, FIRST]]).astype(np.int64)
        shortest = np.append(0, ages[1] + 1)[:-1]
        return RunLength(ages[0], shortest, ages[1], columns[WEIGHT].copy())

    def regime(self, clocked: bool) -> Regime:
        """The likeliest hypothesis's regime."""
        leader = self.table[COUNT : self.run["before"], self.run["leader"]]
        return _with_unit(self.model.current(self.memory, leader.tolist()), clocked)

    def forecast(self) -> Forecast:
        """The next point's distribution. The model is offered a new regime too, with no points."""
        columns, hazard = self.columns, self.run["hazard"]
        weights = np.append(columns[WEIGHT] * (1 - hazard), hazard)
        statistics = np.pad(columns[COUNT : self.run["before"]], ((0, 0), (0, 1)))
        return self.model.forecast(self.memory, weights, statistics)

    def next_time(self) -> float | None:
        """When the next point is due, if it follows as the last did."""
        times = self.columns[TIME, -2:]
        return float(2 * times[1] - times[0]) if len(times) == 2 else None


def _with_unit(regime: Regime, clocked: bool) -> Regime:
    if regime.slope is not None:
        regime.slope_unit = "second" if clocked else "point"
    return regime
