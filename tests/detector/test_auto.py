import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import checks, simulated
from detector import Detector, detect
from tests.detector.test_cases import for_95_seeds_in_100, lie_at


@pytest.mark.parametrize("kind", simulated.NOISES)
def test_noise_of_every_kind_is_quiet(kind):
    assert checks.false_changes(checks.switchpoint, kind) <= (0.1 if kind == "Gaussian" else 1)


def test_steps_in_noise_of_every_kind_are_found_promptly():
    results = [checks.steps(checks.switchpoint, kind, series=3) for kind in simulated.NOISES]
    recall, precision, delays = zip(*results, strict=True)
    assert np.mean(recall) >= 0.95
    assert np.mean(precision) >= 0.95
    assert np.median(np.concatenate(delays)) <= 10


def test_a_long_history_of_lasting_steps_does_not_become_a_habit():
    assert checks.steps(checks.switchpoint, "Gaussian", series=1, points=100_000)[0] >= 0.95


@for_95_seeds_in_100
def test_wider_noise_is_a_change_of_spread(rng):
    changes = detect(rng.normal(0, np.repeat([1, 4], [300, 200]))).changes
    return lie_at(changes, 300, within=10) and (changes[0].kind, changes[0].direction) == (
        "spread",
        "up",
    )


@for_95_seeds_in_100
def test_a_steep_ramp_is_one_change_of_trend_with_its_slope(rng):
    changes = detect(rng.normal(2 * np.maximum(np.arange(400) - 200, 0))).changes
    return lie_at(changes, 200, within=5) and abs(changes[0].after.slope - 2) < 0.6


@for_95_seeds_in_100
def test_bursts_become_a_habit_while_a_lasting_shift_and_its_recovery_are_news(rng):
    values = rng.normal(size=3000)
    for start in 50 + rng.integers(40, 90, 30).cumsum():
        values[start : start + rng.integers(6, 16)] += rng.uniform(15, 20)
    values[1200:1600] += 10
    return {round(c.index, -2) for c in detect(values).changes if c.index > 600} == {1200, 1600}


def test_a_second_outage_is_still_news():
    values = np.random.default_rng(0).normal(100, 1, 1000)
    values[300:330] = values[600:630] = 0
    assert [change.index for change in detect(values).changes] == [300, 330, 600, 630]


def test_a_trend_that_goes_on_through_a_gap_is_no_change_but_a_step_there_is():
    times = np.r_[0:300, 800:1100] * 60.0
    noise = np.random.default_rng(0).normal(size=600)
    assert detect(noise + times / 600, times).changes == []
    assert lie_at(detect(noise + 6 * (times > 30_000), times).changes, 300)


def test_outliers_are_spikes_and_not_the_start_of_a_shift():
    values = np.random.default_rng(0).normal(np.repeat([0, 20], 200))
    values[[60, 120, 121, 300]] += 15
    assert np.flatnonzero(detect(values).outliers > 0.8).tolist() == [60, 120, 121, 300]


@pytest.mark.parametrize(
    ("setting", "choices"),
    [("threshold", (0.3, 0.9, 0.9999)), ("expected_runlength", (10, 250, 1e7))],
)
def test_a_stricter_setting_reports_less(setting, choices):
    rng = np.random.default_rng(0)
    values = rng.normal(np.repeat(rng.normal(0, 0.8, 150), 200))
    eager, default, strict = (len(detect(values, **{setting: c}).changes) for c in choices)
    assert eager > 1.1 * default > 1.1 * 1.1 * strict > 0


@pytest.mark.parametrize("kind", ["Gaussian", "AR(1), 0.9", "steady trend"])
def test_the_forecasts_interval_holds_the_next_point_about_95_times_in_100(kind):
    values, detector, inside = (
        simulated.quiet(kind, np.random.default_rng(0), 900)[0],
        Detector(),
        0,
    )
    detector.update(values[:400])
    for value in values[400:]:
        low, high = detector.forecast().interval
        inside += low <= value <= high
        detector.update(value)
    assert 0.92 <= inside / 500 <= 0.98


@given(
    st.sampled_from(["auto", "gaussian", "linear"]),
    st.lists(
        st.tuples(st.floats(allow_nan=False, allow_infinity=False), st.integers(1, 40)), min_size=1
    ),
    st.sampled_from([0.0, 1e-6, 3600.0]),
)
def test_no_finite_input_makes_a_result_that_is_not(model, runs, spacing):
    values = np.repeat(*zip(*runs, strict=True))
    detector = Detector(model=model, lag=0)
    steps = [detector.update(values, np.arange(len(values)) * spacing), detector.finish_warmup()]
    assert all(np.isfinite(step.scores).all() for step in steps)
    for change in steps[0].changes + steps[1].changes:
        assert np.isfinite([change.size, change.before.level, change.after.spread]).all()
    assert np.isfinite(Detector.from_bytes(detector.to_bytes()).forecast().interval).all()


def places(values):
    return [change.index for change in detect(values).changes]


@for_95_seeds_in_100
def test_a_shift_smaller_than_the_bursts_is_news_once_it_outlasts_them(rng):
    values = rng.normal(np.repeat([100, 150, 100, 150, 100, 120], [100] * 5 + [400]))
    return places(values) == [100, 200, 300, 400, 500]


@for_95_seeds_in_100
def test_steps_that_are_not_undone_never_become_a_habit(rng):
    values = rng.normal(np.repeat([100, 150, 110, 160, 120, 130, 100, 108], 100))
    return places(values) == list(range(100, 800, 100))


@for_95_seeds_in_100
def test_stairs_are_each_reported(rng):
    return places(rng.normal(np.repeat(np.arange(10) * 10, 30))) == list(range(30, 300, 30))


@for_95_seeds_in_100
def test_habits_shrink_with_the_noise(rng):
    values = rng.normal(np.repeat([1000, 10, 15], 300), np.repeat([20, 0.5, 0.5], 300))
    changes = detect(values).changes
    return lie_at(changes, 300, 600) and changes[1].detected_index < 615


@for_95_seeds_in_100
def test_blips_on_a_flat_line_do_not_hide_a_smaller_step(rng):
    values = np.repeat([10.0, 15.0], 500) + 1000 * (rng.random(1000) < 0.02)
    return lie_at(detect(values).changes, 500)


@pytest.mark.parametrize("period", [47, 200])
def test_a_sawtooth_becomes_a_habit(period):
    values = np.random.default_rng(0).normal(np.arange(50 * period) % period * 10, 3)
    assert len(places(values)) <= 5


@for_95_seeds_in_100
def test_a_large_step_after_a_few_points_is_found(rng):
    return places(rng.normal(np.repeat([100, 120], [8, 15]))) == [8]


def test_a_trend_that_goes_on_through_missing_rows_is_no_change():
    values = np.random.default_rng(0).normal(np.arange(900) / 10)
    values[300:600] = np.nan
    assert places(values) == []


@pytest.mark.parametrize("model", ["auto", "linear"])
@pytest.mark.parametrize("values", [np.arange(2000) * 0.1, [0.3] * 100 + [0.1 + 0.2] * 100])
def test_rounding_error_is_no_change(model, values):
    assert detect(values, model=model).changes == []


def test_a_shift_that_settles_in_two_stages_is_one_change():
    values = np.random.default_rng(0).normal(np.repeat([0, 50, 60, 0], [200, 12, 60, 100]))
    assert places(values) == [200, 272]
