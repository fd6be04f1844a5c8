"""Small inputs that break other tools, all with default settings."""

import numpy as np
import pytest

from detector import Detector, detect
from tests.servers import START


def for_95_seeds_in_100(case):
    """Make a test of a function that takes a generator and says whether the result is right."""

    def test():
        failures = [seed for seed in range(200) if not case(np.random.default_rng(seed))]
        assert len(failures) <= 10, failures

    return test


def levels(rng, means, lengths=100):
    return rng.normal(np.repeat(means, lengths))


def lie_at(changes, *places, within=2):
    return len(changes) == len(places) and all(
        abs(change.index - place) <= within for change, place in zip(changes, places, strict=True)
    )


def outline(changes):
    return [(c.index, c.interval, c.detected_index, c.kind, c.direction) for c in changes]


@for_95_seeds_in_100
def test_a_step_is_one_prompt_upward_change(rng):
    changes = detect(levels(rng, [0, 5])).changes
    return (
        lie_at(changes, 100) and changes[0].direction == "up" and changes[0].detected_index <= 110
    )


@pytest.mark.parametrize("size", [1, 7, 200])
def test_batch_size_makes_no_difference(size):
    values, detector = levels(np.random.default_rng(0), [0, 5]), Detector()
    steps = [detector.update(values[start : start + size]) for start in range(0, 200, size)]
    whole = detect(values)
    assert np.concatenate([step.scores for step in steps]).tolist() == whole.scores[:193].tolist()
    assert [change for step in steps for change in step.changes] == whole.changes


@for_95_seeds_in_100
def test_units_and_offsets_make_no_difference(rng):
    values = levels(rng, [0, 5])
    others = (values * 1e-6, values * 1e9, values + 1e9)
    return all(outline(detect(v).changes) == outline(detect(values).changes) for v in others)


def test_a_step_inside_the_warm_up_is_found():
    assert [change.index for change in detect([40.0] * 15 + [4.0] * 15).changes] == [15]


@pytest.mark.parametrize("value", [7.0, 0])
def test_a_flat_line_has_no_change_and_small_scores(value):
    result = detect([value] * 5000)
    assert result.changes == []
    assert (result.scores[:-7] < 0.01).all()


def test_a_step_from_zero_has_no_relative_size():
    [change] = detect([0] * 50 + [3] * 50).changes
    assert (change.index, change.relative_change, change.before.level) == (50, None, 0)
    assert change.after.level == pytest.approx(3)


def test_a_million_quiet_points_neither_grow_the_state_nor_blunt_it():
    rng, detector, sizes = np.random.default_rng(0), Detector(), []
    for _ in range(20):
        assert detector.update(rng.normal(size=50_000)).changes == []
        sizes.append(len(detector.to_bytes()))
    assert max(sizes) <= 8192
    assert lie_at(detector.update(rng.normal(5, 1, 100)).changes, 1_000_000)


@for_95_seeds_in_100
def test_a_step_ten_points_from_the_end_is_found(rng):
    return lie_at(detect(levels(rng, [0, 5], [490, 10])).changes, 490)


@for_95_seeds_in_100
def test_a_small_step_and_a_large_are_both_found_and_the_large_more_exactly(rng):
    changes = detect(levels(rng, [0, 1.5, 9.5])).changes
    found = lie_at(changes[:1], 100, within=10) and lie_at(changes[1:], 200)
    return found and np.ptp(changes[1].interval) < np.ptp(changes[0].interval)


@for_95_seeds_in_100
def test_a_spike_is_an_outlier_and_no_change(rng):
    values = rng.normal(size=200)
    values[100] = 50
    result = detect(values)
    return not result.changes and result.outliers[100] > 0.9 and result.scores[100] < 0.1


@for_95_seeds_in_100
def test_a_spike_does_not_delay_the_next_change(rng):
    values = levels(rng, [100, 108], [230, 70])
    clean = detect(values).changes
    values[200] = 5000
    changes = detect(values).changes
    return lie_at(changes, 230) and changes[0].detected_index <= clean[-1].detected_index


@for_95_seeds_in_100
def test_an_enormous_value_leaves_all_finite(rng):
    result = detect(np.r_[rng.normal(size=100), 1e150, levels(rng, [0, 5])])
    finite = np.isfinite(result.scores[:-7]).all() and np.isfinite(result.outliers[:-7]).all()
    return finite and lie_at(result.changes, 201)


@for_95_seeds_in_100
def test_a_kink_is_one_change_of_trend(rng):
    changes = detect(rng.normal(0.2 * abs(np.arange(200) - 100))).changes
    return lie_at(changes, 100, within=15) and changes[0].kind == "trend"


@for_95_seeds_in_100
def test_a_rise_in_sparse_counts_is_found(rng):
    return lie_at(detect(rng.poisson(np.repeat([0.2, 2], [300, 100]))).changes, 300, within=10)


@for_95_seeds_in_100
def test_weekdays_with_jitter_give_the_same_change_with_its_own_timestamp(rng):
    days = np.busday_offset("2023-01-02", np.arange(200)).astype("datetime64[s]").astype(float)
    times = days + rng.uniform(0, 7200, 200)
    changes = detect(levels(rng, [0, 5]), times).changes
    return lie_at(changes, 100) and changes[0].timestamp == times[changes[0].index]


def test_state_saved_just_after_a_step_gives_the_same_change():
    values, times = levels(np.random.default_rng(0), [0, 5]), START + np.arange(200)
    detector = Detector()
    detector.update(values[:102], times[:102])
    changes = Detector.from_bytes(detector.to_bytes()).update(values[102:], times[102:]).changes
    assert changes == detect(values, times).changes
    assert lie_at(changes, 100)
