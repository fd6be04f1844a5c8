"""The detector that users hold: it checks input, runs the warm-up and drives the recursion."""

import math
from typing import Any, Self

import numpy as np

from detector import decision, hypotheses, recursion, state
from detector.compiling import Floats, blank_record
from detector.errors import ObservationError, SettingsError
from detector.hypotheses import COUNT, FIRST, START, STATISTICS, TIME, WEIGHT
from detector.models import model_for
from detector.results import Change, Direction, Forecast, Kind, Regime, RunLength, Step
from detector.series import NO_TIMES, as_seconds, wall_clock
from detector.settings import Settings, parse_settings

_KINDS: dict[float, Kind] = {
    decision.LEVEL: "level",
    decision.SPREAD: "spread",
    decision.TREND: "trend",
    decision.MIX: "mix",
}


class Detector:
    """Online changepoint detection for one stream, in constant time and memory a point.

    Give it `Settings`, or their fields as keywords. With `by_index`, timestamps only date the
    changes, and the model takes the points as evenly spaced.

    >>> noise = np.random.default_rng(0).normal(size=200)
    >>> detector = Detector()
    >>> detector.update(noise[:100]).changes
    []
    >>> [change.index for change in detector.update(noise[100:] + 5).changes]
    [100]

    Adams and MacKay (2007), Bayesian Online Changepoint Detection, arXiv:0710.3742.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        by_index: bool = False,
        **options: Any,
    ) -> None:
        if settings is not None and options:
            raise SettingsError("give a Settings object or keyword settings, not both")
        self.settings = settings = settings or parse_settings(options)
        self.count = 0  # observations so far
        self.scored = 0  # rows before this index are final
        self._newest = -math.inf
        self._timed = False
        self._by_index = by_index
        self._model = model = model_for(settings)
        self._memory = blank_record(model.memory)
        # The warm-up's points, as rows of index, time and value; None once it is over.
        self._held: Floats | None = np.empty((0, 3))

        self._run = run = blank_record(hypotheses.RUN)
        run["lag"] = settings.lag
        run["young"] = young = hypotheses.young_columns(settings.lag)
        run["before"] = before = STATISTICS + model.statistics
        run["hazard"] = 1 / settings.expected_runlength
        self._set_bar()
        rows = before + (1 + model.described if model.inherits else 0)
        self._table = np.zeros((rows, young + hypotheses.OLD_COLUMNS))

    def _set_bar(self) -> None:
        self._run["threshold"] = threshold = self.settings.threshold
        odds = threshold / (1 - threshold)
        self._run["evidence"] = math.log(self.settings.expected_runlength * odds)

    def set_threshold(self, threshold: float) -> None:
        """Declare changes at another probability from now on. Scores do not depend on it."""
        self.settings = parse_settings(dict(self.settings) | {"threshold": threshold})
        self._set_bar()

    def successor(self, settings: Settings, first_index: int, afresh: bool = False) -> Self:
        """A detector with other settings, to be given this stream's points from an index on.

        If that leaves out earlier points, it keeps any cycle that was learnt from them, unless
        it is to start `afresh`.
        """
        new = type(self)(settings, by_index=self._by_index)
        new.count = new.scored = first_index
        new._timed = self._timed
        same = ("model", "period", "baseline", "timezone")
        if (
            first_index
            and not afresh
            and all(getattr(settings, k) == getattr(self.settings, k) for k in same)
        ):
            self._model.hand_on(self._memory, new._memory)
        return new

    def reset(self) -> Step:
        """Start a new regime with the next point, with no change declared, and warm up again.

        Points that were pending are scored on what has been seen. Cycles and habits are kept.
        """
        step, size = self.finish_warmup(), self._run["size"]
        blank = np.full(self.count - self.scored, np.nan)
        scores, pending = blank.copy(), slice(max(size - self.settings.lag, 1), size)
        scores[:1] = 0.0  # stands if the segment's very first point is still pending
        scores[self._table[START, pending].astype(int) - self.scored] = self._table[WEIGHT, pending]
        self._held, self.scored = np.empty((0, 3)), self.count
        self._run["size"] = self._run["leader"] = 0
        self._memory = self._model.after_reset(self._memory)
        scores, outliers = np.append(step.scores, scores), np.append(step.outliers, blank)
        return Step(step.first_index, scores, outliers, step.changes)

    def update(self, values: Any, timestamps: Any = None) -> Step:
        """Take a number or a sequence, in time order. Bad input leaves the detector as it was."""
        numbers = self.encode(values)
        return self.update_encoded(numbers, self._check_times(timestamps, len(numbers)))

    def encode(self, values: Any) -> Floats:
        """Values as floats, NaN where missing. One outside the model's support is refused."""
        return self._model.encode(values)

    def decode(self, numbers: Floats) -> Any:
        """The values that `encode` turned into these floats."""
        return self._model.decode(numbers)

    def update_encoded(self, numbers: Floats, times: Floats) -> Step:
        """`update` without its checks, for encoded values and their ordered Unix seconds."""
        return self._update(numbers, times, NO_TIMES)

    def _update(self, numbers: Floats, times: Floats, densities: Floats) -> Step:
        if len(times):
            self._timed, self._newest = True, float(times[-1])
            numbers = self._with_baseline(numbers, times, -1)
        return self._take(numbers, times, final=False, densities=densities)

    def _with_baseline(self, values: Floats, times: Floats, sign: int) -> Floats:
        if (baseline := self.settings.baseline) is None:
            return values
        return baseline.apply(values, wall_clock(times, self.settings.timezone), sign)

    def log_predictive(self, numbers: Floats, times: Floats) -> tuple[Floats, list[Change]]:
        """Each point's log density given those before it, and the changes. For a new detector."""
        if self.count:
            raise ObservationError("this detector has seen points already")
        densities = np.full(len(numbers), np.nan)
        step = self._update(numbers, times, densities)
        return densities + self._model.dropped_terms(self._memory, numbers), step.changes

    def finish_warmup(self) -> Step:
        """Learn the prior from the points so far, however few, and score them."""
        return self._take(NO_TIMES, NO_TIMES, final=True)

    def _check_times(self, timestamps: Any, count: int) -> Floats:
        if self.count and count and self._timed != (timestamps is not None):
            had = "had timestamps" if self._timed else "had no timestamps"
            raise ObservationError(f"earlier points {had}: give them for all points or for none")
        if timestamps is None:
            if self.settings.baseline and count:
                raise ObservationError("a detector with a baseline needs timestamps")
            return NO_TIMES
        times = as_seconds(timestamps, self.settings.timezone)
        if len(times) != count:
            raise ObservationError(f"there are {count} values but {len(times)} timestamps")
        if count and times[0] < self._newest:
            raise ObservationError("this timestamp is older than the last update's", 0)
        if count > 1 and (backwards := times[1:] < times[:-1]).any():
            row = int(backwards.argmax()) + 1
            raise ObservationError("this timestamp is older than the one before it", row)
        return times

    def _take(
        self, values: Floats, times: Floats, final: bool, densities: Floats = NO_TIMES
    ) -> Step:
        first = self.scored
        if self._held is None:
            self.count += len(values)
        else:
            values, times = self._warm_up(self._held, values, times, final)
        if self._held is not None:
            self.scored = int(self._held[0, 0]) if len(self._held) else self.count
            blank = np.full(self.scored - first, np.nan)
            return Step(first, blank, blank.copy(), [])

        scores, changes = self._advance(values, times, densities)
        size, lag = self._run["size"], self.settings.lag
        self.scored = int(self._table[START, max(size - lag, 0)]) if lag else self.count
        if scores.shape[1] < self.scored - first:  # missing rows became final too
            present, scores = scores, np.full((3, self.scored - first), np.nan)
            scores[:, present[0].astype(np.int64) - first] = present
        return Step(first, scores[1], scores[2], changes)

    def _advance(
        self, values: Floats, times: Floats, densities: Floats
    ) -> tuple[Floats, list[Change]]:
        scores = np.empty((3, len(values)))
        # Room for as many changes as there could be: pages that stay unwritten take no memory.
        width = decision.REGIMES + 2 * (1 + self._model.described)
        rows = np.empty((len(values) // decision.MIN_RUN + 2, width))
        final, found = self._model.advance(
            (self._table, self._run, self._memory, np.zeros(recursion.SCRATCH)),
            (values, times, self._clock(times), scores, rows, densities),
        )
        changes = [self._change(row) for row in rows[:found].tolist()] if found else []
        return scores[:, :final], changes

    def _clock(self, times: Floats) -> Floats:
        return self._model.clock(times) if self._timed and not self._by_index else NO_TIMES

    def _warm_up(
        self, held: Floats, values: Floats, times: Floats, final: bool
    ) -> tuple[Floats, Floats]:
        """Hold points back until there are enough for the prior; then return all that are due."""
        first, self.count = self.count, self.count + len(values)
        wanted = max(self._model.warmup, 1)
        rows = np.flatnonzero(~np.isnan(values[:wanted]))
        if len(rows) < wanted - len(held):
            rows = np.flatnonzero(~np.isnan(values))
        rows = rows[: wanted - len(held)]
        stamps = times[rows] if len(times) else np.full(len(rows), np.nan)
        self._held = sample = np.vstack(
            [held, np.column_stack([first + rows, stamps, values[rows]])]
        )
        if len(sample) < (1 if final else wanted):
            return values, times
        self._held = None
        self._model.learn(self._memory, sample[:, 2], self._clock(sample[:, 1]))
        self._run["count"] = self.scored
        if first == self.scored:
            return values, times
        earlier = np.full((2, first - self.scored), np.nan)
        earlier[:, held[:, 0].astype(int) - self.scored] = held[:, 1:].T
        times = np.concatenate([earlier[0], times]) if self._timed else NO_TIMES
        return np.concatenate([earlier[1], values]), times

    def _change(self, row: list[float]) -> Change:
        middle = decision.REGIMES + 1 + self._model.described
        kind, size = _KINDS[row[decision.KIND]], row[decision.SIZE]
        directed = kind != "mix" or self.settings.ordered
        direction: Direction | None = ("up" if size > 0 else "down") if directed else None
        return Change(
            index=int(row[decision.INDEX]),
            timestamp=row[decision.TIMESTAMP] if self._timed else None,
            interval=(int(row[decision.LOW]), int(row[decision.HIGH])),
            detected_index=int(row[decision.DETECTED_INDEX]),
            detected_timestamp=row[decision.DETECTED_TIMESTAMP] if self._timed else None,
            probability=row[decision.PROBABILITY],
            kind=kind,
            direction=direction,
            size=self._model.size(self._memory, size),
            before=self._with_unit(
                self._model.regime(self._memory, row[decision.REGIMES : middle])
            ),
            after=self._with_unit(self._model.regime(self._memory, row[middle:])),
        )

    def _with_unit(self, regime: Regime) -> Regime:
        if regime.slope is not None:
            regime.slope_unit = "second" if self._timed and not self._by_index else "point"
        return regime

    @property
    def warmup_left(self) -> int:
        """Non-missing points still needed before scoring starts."""
        return 0 if self._held is None else max(self._model.warmup - len(self._held), 0)

    @property
    def expected_run_length(self) -> float:
        """The posterior mean of the current run length; NaN during the warm-up."""
        if not (size := self._run["size"]):
            return math.nan
        table = self._table
        return max(float(table[WEIGHT, :size].dot(table[COUNT, :size])) - 1.0, 0.0)

    def run_length(self) -> RunLength:
        """The run-length posterior now; empty during the warm-up. Missing points count in it."""
        columns = self._table[:, : self._run["size"]][:, ::-1]
        ages = (columns[START, :1] - columns[[START, FIRST]]).astype(np.int64)
        shortest = np.append(0, ages[1] + 1)[:-1]
        return RunLength(ages[0], shortest, ages[1], columns[WEIGHT].copy())

    def regime(self) -> Regime | None:
        """The likeliest current regime; None during the warm-up."""
        if not self._run["size"]:
            return None
        leader = self._table[COUNT : self._run["before"], self._run["leader"]]
        return self._with_unit(self._model.current(self._memory, leader.tolist()))

    def forecast(self) -> Forecast | None:
        """The next point's distribution, allowing for a change; None during the warm-up."""
        if not (size := self._run["size"]):
            return None
        hazard = self._run["hazard"]
        weights = np.append(self._table[WEIGHT, :size] * (1 - hazard), hazard)
        statistics = np.pad(self._table[COUNT : self._run["before"], :size], ((0, 0), (0, 1)))
        forecast = self._model.forecast(self._memory, weights, statistics)
        if self.settings.baseline and forecast.interval and size > 1:
            due = np.full(3, 2 * self._table[TIME, size - 1] - self._table[TIME, size - 2])
            ordinary = np.array([forecast.mean, *forecast.interval])
            mean, low, high = self._with_baseline(ordinary, due, 1).tolist()
            return Forecast(mean, (low, high))
        return forecast

    def to_bytes(self) -> bytes:
        """Everything needed to go on exactly from here, settings included."""
        floats = self._table[:, : self._run["size"]] if self._held is None else self._held
        flags = (self._timed, self._by_index, self._held is None)
        progress = state.Progress(self.count, self.scored, self._newest, *flags)
        return state.Saved(self.settings, progress, self._run, self._memory, floats).pack()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """The detector that `to_bytes` saved. Untrustworthy bytes raise `StateError`."""
        saved = state.Saved.unpack(data)
        self = cls(saved.settings)
        saved.check(self._run, self._table.shape)
        self.count, self.scored, self._newest, self._timed, self._by_index, warm = saved.progress
        self._run, self._memory = saved.run, saved.memory
        if warm:
            self._held = None
            self._table[:, : saved.run["size"]] = saved.floats.reshape(len(self._table), -1)
        else:
            self._held = saved.floats.reshape(-1, 3)
        return self
