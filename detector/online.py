"""The detector that users hold: it checks input, runs the warm-up and drives the recursion."""

import math
from typing import Any, Self

import numpy as np

from detector import state
from detector.compiling import Floats
from detector.errors import ObservationError, SettingsError
from detector.posterior import Posterior
from detector.results import Change, Forecast, Regime, RunLength, Step
from detector.series import NO_TIMES, as_seconds, wall_clock
from detector.settings import Settings, parse_settings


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

    __slots__ = (
        *("_by_index", "_held", "_in_stride", "_model", "_newest", "_posterior", "_timed"),
        *("continuous", "count", "scored", "settings"),
    )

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
        self._posterior = Posterior(settings)
        self._model = self._posterior.model
        self.continuous = self._model.continuous  # if so, finite floats need no `encode`
        self._in_stride: bool | None = None  # None until `update_point` asks
        # The warm-up's points, as rows of index, time and value; None once it is over.
        self._held: Floats | None = np.empty((0, 3))

    def set_threshold(self, threshold: float) -> None:
        """Declare changes at another probability from now on. Scores do not depend on it."""
        self.settings = parse_settings(dict(self.settings) | {"threshold": threshold})
        self._posterior.set_bar(self.settings)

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
            self._model.hand_on(self._posterior.memory, new._posterior.memory)
        return new

    def reset(self) -> Step:
        """Start a new regime with the next point, with no change declared, and warm up again.

        Points that were pending are scored on what has been seen. Cycles and habits are kept.
        """
        step = self.finish_warmup()
        scores = self._posterior.end_regime(self.scored, self.count)
        self._held, self.scored = np.empty((0, 3)), self.count
        outliers = np.append(step.outliers, np.full(len(scores), np.nan))
        return Step(step.first_index, np.append(step.scores, scores), outliers, step.changes)

    def update(self, values: Any, timestamps: Any = None) -> Step:
        """Take a number or a sequence, in time order. Bad input leaves the detector as it was."""
        numbers = self._model.encode(values)
        return self.update_encoded(numbers, self._check_times(timestamps, len(numbers)))

    def encode(self, values: Any) -> Floats:
        """Values as floats, NaN where missing. One outside the model's support is refused."""
        return self._model.encode(values)

    def decode(self, numbers: Floats) -> Any:
        """The values that `encode` turned into these floats."""
        return self._model.decode(numbers)

    def update_encoded(self, numbers: Floats, times: Floats, densities: Floats = NO_TIMES) -> Step:
        """`update` without its checks, for encoded values and their ordered Unix seconds."""
        if len(times):
            self._timed, self._newest = True, times.item(-1)
            if self.settings.baseline:
                numbers = self._with_baseline(numbers, times, -1)
        first = self.scored
        if self._held is None:
            self.count += len(numbers)
        else:
            numbers, times = self._warm_up(self._held, numbers, times, max(self._model.warmup, 1))
        return self._score(first, numbers, times, densities)

    def update_point(self, number: float, time: float) -> tuple[float, float, list[Change]] | None:
        """`update_encoded` for one point, at a fraction of the cost, for a stream in its stride.

        Then one row becomes final, and this gives its score and outlier, and any change. Otherwise,
        as in the warm-up or near a missing value, it does nothing and returns None.
        """
        if self._in_stride is None:
            self._in_stride = self._finds_stride()
        if not self._in_stride or number != number:
            return None
        self.count, self.scored, self._newest = self.count + 1, self.scored + 1, time
        return self._posterior.advance_point(number, time, not self._by_index)

    def _finds_stride(self) -> bool:
        """Whether a point needs no work on its way in, and exactly `lag` real ones are pending."""
        settings = self.settings
        plain = not settings.baseline and (self._by_index or settings.timezone == "UTC")
        full = self._held is None and self._posterior.run["size"] >= settings.lag
        return bool(plain and full and self._timed and self.count - self.scored == settings.lag)

    def _score(self, first: int, numbers: Floats, times: Floats, densities: Floats) -> Step:
        self._in_stride = None
        if self._held is not None:
            self.scored = int(self._held[0, 0]) if len(self._held) else self.count
            blank = np.full(self.scored - first, np.nan)
            return Step(first, blank, blank.copy(), [])
        clock = self._model.clock(times) if self._clocked else NO_TIMES
        step = self._posterior.advance(first, self.count, numbers, times, clock, densities)
        self.scored = first + len(step.scores)
        return step

    def _with_baseline(self, values: Floats, times: Floats, sign: int) -> Floats:
        if (baseline := self.settings.baseline) is None:
            return values
        return baseline.apply(values, wall_clock(times, self.settings.timezone), sign)

    def log_predictive(self, numbers: Floats, times: Floats) -> tuple[Floats, list[Change]]:
        """Each point's log density given those before it, and the changes. For a new detector."""
        if self.count:
            raise ObservationError("this detector has seen points already")
        densities = np.full(len(numbers), np.nan)
        step = self.update_encoded(numbers, times, densities)
        return densities + self._model.dropped_terms(self._posterior.memory, numbers), step.changes

    def finish_warmup(self) -> Step:
        """Learn the prior from the points so far, however few, and score them."""
        numbers = times = NO_TIMES
        if self._held is not None:
            numbers, times = self._warm_up(self._held, numbers, times, 1)
        return self._score(self.scored, numbers, times, NO_TIMES)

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

    @property
    def _clocked(self) -> bool:
        """Whether the model sees the timestamps."""
        return self._timed and not self._by_index

    def _warm_up(
        self, held: Floats, values: Floats, times: Floats, enough: int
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
        if len(sample) < enough:
            return values, times
        self._held = None
        clock = self._model.clock(sample[:, 1]) if self._clocked else NO_TIMES
        self._model.learn(self._posterior.memory, sample[:, 2], clock)
        self._posterior.run["count"] = self.scored
        if first == self.scored:
            return values, times
        earlier = np.full((2, first - self.scored), np.nan)
        earlier[:, held[:, 0].astype(int) - self.scored] = held[:, 1:].T
        times = np.concatenate([earlier[0], times]) if self._timed else NO_TIMES
        return np.concatenate([earlier[1], values]), times

    @property
    def warmup_left(self) -> int:
        """Non-missing points still needed before scoring starts."""
        return 0 if self._held is None else max(self._model.warmup - len(self._held), 0)

    @property
    def expected_run_length(self) -> float:
        """The posterior mean of the current run length; NaN during the warm-up."""
        return self._posterior.mean_run_length()

    def run_length(self) -> RunLength:
        """The run-length posterior now; empty during the warm-up. Missing points count in it."""
        return self._posterior.run_length()

    def regime(self) -> Regime | None:
        """The likeliest current regime; None during the warm-up."""
        return self._posterior.regime(self._clocked) if self._held is None else None

    def forecast(self) -> Forecast | None:
        """The next point's distribution; None during the warm-up."""
        if self._held is not None:
            return None
        forecast, due = self._posterior.forecast(), self._posterior.next_time()
        if self.settings.baseline and forecast.interval and due is not None:
            ordinary = np.array([forecast.mean, *forecast.interval])
            mean, low, high = self._with_baseline(ordinary, np.full(3, due), 1).tolist()
            return Forecast(mean, (low, high))
        return forecast

    def __reduce__(self) -> tuple[Any, ...]:
        """Copies and pickles go by way of the bytes, since a plain copy would part the views."""
        return type(self).from_bytes, (self.to_bytes(),)

    def to_bytes(self) -> bytes:
        """Everything needed to go on exactly from here, settings included."""
        own = self._posterior
        floats = own.columns if self._held is None else self._held
        flags = (self._timed, self._by_index, self._held is None)
        progress = state.Progress(self.count, self.scored, self._newest, *flags)
        return state.Saved(self.settings, progress, own.run, own.memory, floats).pack()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """The detector that `to_bytes` saved. Untrustworthy bytes raise `StateError`."""
        saved = state.Saved.unpack(data)
        self = cls(saved.settings, by_index=saved.progress.by_index)
        saved.check(self._posterior.run, self._posterior.table.shape)
        self.count, self.scored, self._newest, self._timed, _, warm = saved.progress
        self._posterior.restore(saved.run, saved.memory, saved.floats if warm else NO_TIMES)
        self._held = None if warm else saved.floats.reshape(-1, 3)
        return self
