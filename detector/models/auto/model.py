"""`auto`: take out the cycle, propose changes with a robust line, and hold them to the habits."""

import numpy as np

from detector import recursion
from detector.compiling import Floats, Record, entry_point, in_python, kernel
from detector.hypotheses import COUNT
from detector.models import continuous
from detector.models.auto import cycles, habits, segments, verdicts, windows
from detector.models.auto.memory import HANDED_ON, MEMORY, RECENT, is_sound
from detector.models.auto.segments import LEVEL, P_SLOPE, SLOPE, VARIANCE
from detector.results import Forecast, Regime
from detector.series import wall_clock

_PERIODS = {"day": cycles.DAY, "week": 7 * cycles.DAY}
_GAP = 5  # this many points missed in a row are a gap, over which a plain trend may have gone on


@kernel
def _bridge_gap(table: Floats, leader: int, memory: Record, x: float, missed: float) -> None:
    slope = table[SLOPE, leader]
    if slope * slope > 25.0 * table[P_SLOPE, leader] * table[VARIANCE, leader]:
        jump, drift = x - memory.baseline - table[LEVEL, leader] - slope, slope * missed
        explained = jump - windows.beyond(jump, min(1.2 * drift, 0.0), max(1.2 * drift, 0.0))
        memory.carry += explained
        memory.baseline += explained


@kernel
def _observe(
    table: Floats, run: Record, memory: Record, value: float, at: float, exponents: Floats
) -> None:
    x = continuous.standardise(memory, value)
    if memory.bin_width and cycles.take_in(memory, x, at, table[LEVEL, run.leader]):
        # What is left of the stream is now another series, with habits of its own.
        memory.regime_at, memory.last_shift, memory.last_move = memory.seen, 0.0, 0.0
        memory.products = memory.squares = 0.0
        habits.restart(memory)
    missed, memory.at = (at - memory.at) / memory.spacing - 1.0, at
    if missed >= _GAP:
        _bridge_gap(table, run.leader, memory, x, missed)
    y = x - memory.baseline
    segments.observe(table, run, memory, y, exponents)
    memory.recent[memory.seen & (RECENT - 1)] = y
    memory.seen += 1


@entry_point
def _advance(state: recursion.State, batch: recursion.Batch) -> recursion.Progress:
    return recursion.advance(
        _observe, segments.distance, verdicts.decide, segments.outlier, state, batch
    )


class Auto(continuous.Continuous):
    """For any stream of numbers."""

    advance = staticmethod(_advance)
    memory = MEMORY
    statistics, described = segments.ROWS, 3
    inherits = False

    def clock(self, times: Floats) -> Floats:
        return wall_clock(times, self.settings.timezone)

    def is_sound(self, memory: Record, count: int, warm: bool) -> bool:
        return is_sound(memory, count)

    def learn(self, memory: Record, values: Floats, clock: Floats) -> None:
        if memory["horizon"]:  # kept through a reset, or handed on
            return
        continuous.learn_units(memory, values)
        memory["drift"], memory["noise"] = continuous.learn_trend(memory, values, clock)
        timed, memory["busy"] = (
            len(clock) > 0,
            np.count_nonzero(values[1:] != values[:-1]) / len(values),
        )
        days = timed * habits.HORIZON_DAYS * cycles.DAY / memory["spacing"]
        memory["horizon"] = max(habits.HORIZON_POINTS, days)
        period, baseline = self.settings.period, self.settings.baseline
        if baseline and not period and memory["spacing"] > cycles.DAY / 2:  # no cycle is left
            wander = baseline.wander * (abs(memory["centre"]) if baseline.log else 1.0)
            memory["grain"] = wander / (memory["scale"] or np.inf)
        elif isinstance(period, str):
            if timed and period in _PERIODS:
                cycles.plan(memory, _PERIODS[period], clock[0])
        elif timed or period:
            cycles.plan(memory, period, clock[0] if timed else 0.0)

    def reset(self, memory: Record) -> None:
        memory["regime_at"] = memory["lasting_at"] = memory["seen"]
        for name in ("suspect_at", "last_shift", "last_move", "drift"):
            memory[name] = 0

    def hand_on(self, memory: Record, successor: Record) -> None:
        if memory["bin_width"]:
            for name in HANDED_ON:
                successor[name] = memory[name]
            successor["learnt_until"] = memory["at"]

    def regime(self, memory: Record, statistics: list[float]) -> Regime:
        return continuous.line_in_units(memory, *statistics[1:])

    def current(self, memory: Record, statistics: list[float]) -> Regime:
        level, variance = statistics[LEVEL - COUNT], statistics[VARIANCE - COUNT]
        phi = in_python(segments.correlation, memory)
        marginal = variance / (1 - phi * phi)
        return continuous.line_in_units(
            memory, level + memory["baseline"], marginal, memory["drift"]
        )

    def forecast(self, memory: Record, weights: Floats, statistics: Floats) -> Forecast:
        """For an ordinary point: neither an outlier, nor the first of a new regime."""
        count, level, variance, slope, p_level, p_both, p_slope, previous, _ = statistics[:, :-1]
        phi = in_python(segments.correlation, memory)
        keep = 1 - phi
        centres = keep * level + slope + phi * previous + cycles.next_baseline(memory)
        inflation = 1 + np.maximum(keep * (keep * p_level + 2 * p_both) + p_slope, 0)
        weights = weights[:-1] / weights[:-1].sum()
        scales = np.sqrt(variance * inflation)
        return continuous.student_forecast(
            memory, weights, centres, scales, segments.freedom(count)
        )
