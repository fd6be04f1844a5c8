"""The posterior's proposals wait here as suspects, until they prove to be news or lapse."""

import math

from detector import decision
from detector.compiling import Floats, Record, kernel, subroutine
from detector.decision import HIGH, LEVEL, LOW, NO_CHANGE, PLACE, SIZE, SPREAD, TREND
from detector.hypotheses import COUNT, START, WEIGHT
from detector.models.auto import habits, news, regimes, segments, windows
from detector.models.auto.memory import LONGEST, RECENT, SUSPECTS
from detector.models.auto.regimes import (
    NEW_LEVEL,
    NEW_SLOPE,
    NEW_VARIANCE,
    OLD_LEVEL,
    OLD_SLOPE,
    OLD_VARIANCE,
)

_LEAST_AGE = 8  # points before any verdict: fewer is quicker, and takes longer spikes for shifts
_LEAST_BEFORE, _LEAST_BEFORE_TREND = 5, 16  # points that it takes to show the old level, or slope
_UNDO_SDS = 3.0  # a move that comes back to within this much noise undoes the last
_PLAIN_SDS = 7.0  # a move this large that the next does not undo was no burst, however short
_SETTLING = 16  # a much smaller move the same way, within this many points, ends the last change
_DEFAULT_EVIDENCE = math.log(250 * 0.9 / 0.1)  # the settings at which the bars stand as they are
_FOR_STEP, _FOR_RAMP = -3.0, 2.0  # with evidence between these, a gradual change waits,
_LONGEST_WAIT = 60  # but for this many points at most


@kernel
def _enrol(memory: Record, change: Floats, onset: int) -> None:
    """Put a proposal on the list, in place of an earlier form of itself, or else of the oldest."""
    slot, oldest, known = 0, memory.seen, False
    for other in range(SUSPECTS):
        place, low, high = (
            memory.suspect_at[other],
            memory.suspects[other, LOW],
            memory.suspects[other, HIGH],
        )
        if place and low - 2 <= change[HIGH] and change[LOW] <= high + 2:
            slot, known = other, True
            break
        if place < oldest:
            slot, oldest = other, place
    if not known:
        habits.set_bars(memory, slot, onset)
    if memory.suspect_at[slot] != onset:
        memory.suspect_at[slot], memory.suspect_due[slot] = onset, 0
    for field in range(PLACE):
        memory.suspects[slot, field] = change[field]


@kernel
def _a_later_one_fits_better(memory: Record, onset: int, middle: float, move: float) -> bool:
    """Whether the points up to another suspect's onset are mostly still at the old level."""
    for other in range(SUSPECTS):
        lead = 0.0
        for place in range(onset, memory.suspect_at[other]):
            lead -= min(max(2.0 * (windows.point(memory, place) - middle) / move, -1.0), 1.0)
        if lead > 1.0:
            return True
    return False


@kernel
def _begin_regime(memory: Record, onset: int, move: float, change: Floats) -> None:
    """Note what a declared move did to the last one: undoing it makes a burst of both."""
    length, age = onset - memory.regime_at, memory.seen - onset
    spread = math.sqrt(change[OLD_VARIANCE])
    undoes = abs(move + memory.last_shift) < 0.1 * abs(move) + _UNDO_SDS * spread
    undoes = undoes and move * memory.last_shift < 0.0
    if abs(memory.last_shift) > _PLAIN_SDS * spread and not (undoes or memory.recurs):
        habits.forget(memory, memory.regime_at, memory.regime_at)
    plain = abs(move) > _PLAIN_SDS * spread
    memory.recurs = plain and abs(move + change[OLD_SLOPE] * length) < 0.25 * abs(move)
    memory.last_move, memory.last_shift = move, 0.0 if undoes else move
    memory.last_wait = min(age, length) if age >= 2 * _LEAST_AGE else 0
    memory.regime_at = onset


@subroutine
def _review(run: Record, memory: Record, slot: int, change: Floats) -> int:
    onset = memory.suspect_at[slot]
    age = memory.seen - onset
    strictness = max(run.evidence / _DEFAULT_EVIDENCE, 0.25) ** 0.75
    move = news.new_level(memory, slot, strictness)
    if not (move or news.new_spread(memory, slot, strictness)):
        return NO_CHANGE
    widens = regimes.describe(memory, onset, change)
    kind = SPREAD
    if move:
        if _a_later_one_fits_better(memory, onset, change[NEW_LEVEL] - 0.5 * move, move):
            return NO_CHANGE
        evidence = min(regimes.ramp_evidence(memory, onset, change), math.inf if widens else 0.0)
        if onset - memory.regime_at <= _SETTLING and 0.0 < move / memory.last_move < 0.5:
            memory.regime_at, memory.last_move = onset, memory.last_move + move
            memory.last_shift = memory.last_move if memory.last_shift else 0.0
            return NO_CHANGE
        sudden = memory.suspects[slot, HIGH] - memory.suspects[slot, LOW] <= 1
        if _FOR_STEP < evidence < _FOR_RAMP and not sudden and age < _LONGEST_WAIT:
            return NO_CHANGE
        kind = TREND if evidence > (_FOR_RAMP if sudden else 0.0) else LEVEL
        if kind == TREND and onset - memory.regime_at < _LEAST_BEFORE_TREND:
            return NO_CHANGE

    for field in range(PLACE):
        change[field] = memory.suspects[slot, field]
    memory.old_spread = math.sqrt(change[OLD_VARIANCE])
    marginal = 1.0 / (1.0 - segments.correlation(memory))  # steps understate correlated noise
    for level, variance in ((OLD_LEVEL, OLD_VARIANCE), (NEW_LEVEL, NEW_VARIANCE)):
        change[level] += memory.baseline
        change[variance] *= marginal
    if kind == SPREAD:
        change[SIZE] = math.sqrt(change[NEW_VARIANCE]) - math.sqrt(change[OLD_VARIANCE])
    if kind == TREND:
        change[SIZE] = (change[NEW_SLOPE] - change[OLD_SLOPE]) / run.hazard
    else:
        change[NEW_SLOPE] = change[OLD_SLOPE]

    _begin_regime(memory, onset, move, change)
    return kind


@kernel
def decide(table: Floats, run: Record, memory: Record, change: Floats) -> int:
    """Note the posterior's proposal, and review each suspect that is due."""
    if memory.lasting_at < memory.regime_at < memory.seen - news.BURST and not memory.recurs:
        habits.forget(memory, memory.regime_at, memory.regime_at)
        spread = windows.spread(memory, memory.seen - LONGEST // 2, LONGEST // 2)
        habits.shrink(memory, memory.old_spread, spread)
    habits.learn(memory)
    column = decision.propose(table, run, change)
    if column >= 0:
        age = int(min(table[COUNT, column], RECENT) + 0.5)
        if (
            age > 0
            and windows.points_before(memory, memory.seen - age, memory.regime_at) >= _LEAST_BEFORE
        ):
            _enrol(memory, change, memory.seen - age)
    for slot in range(SUSPECTS):
        onset = memory.suspect_at[slot]
        if not onset:
            continue
        age, before = memory.seen - onset, windows.points_before(memory, onset, memory.regime_at)
        # The posterior has gone back to a much older start, or too little is left to compare with.
        older = table[START, run.leader] < memory.suspects[slot, LOW] - age
        if (older and table[WEIGHT, run.leader] > 0.5) or before < max(
            _LEAST_BEFORE, age if memory.recurs else age / 3
        ):
            memory.suspect_at[slot] = 0
        elif age >= _LEAST_AGE and memory.seen >= memory.suspect_due[slot]:
            memory.suspect_due[slot] = memory.seen + 1 + age // 10
            kind = _review(run, memory, slot, change)
            if kind != NO_CHANGE:
                return kind
    return NO_CHANGE
