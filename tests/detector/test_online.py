import copy
import pickle
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detector import Detector, ObservationError, SettingsError, detect
from tests.servers import START, minutes, step


@pytest.mark.parametrize(
    "convert",
    [
        tuple,
        lambda values: np.array(values, float),
        lambda values: np.repeat(np.array(values, float), 2)[::2],
        lambda values: np.ma.masked_invalid(np.array(values, float)),
        pd.Series,
        lambda values: pd.Series(values, dtype="Float64", index=range(500, 700)),
        lambda values: pd.Series([pd.NA if v is None else v for v in values], dtype=object),
        pl.Series,
    ],
)
def test_every_kind_of_sequence_gives_the_same_scores(convert):
    values = step()
    values[30] = None
    np.testing.assert_array_equal(detect(convert(values)).scores, detect(values).scores)


@pytest.mark.parametrize(
    "convert",
    [
        list,
        lambda times: np.array(times, "datetime64[s]"),
        lambda times: np.array(times, "datetime64[s]").astype("datetime64[ns]"),
        lambda times: pd.to_datetime(times, unit="s"),
        lambda times: pd.Series(pd.to_datetime(times, unit="s", utc=True).tz_convert("Asia/Tokyo")),
        lambda times: pl.from_epoch(pl.Series(times)),
        lambda times: [datetime.fromtimestamp(time, UTC) for time in times],
    ],
)
def test_every_kind_of_timestamp_dates_the_change(convert):
    [change] = detect(step(), convert(minutes(200))).changes
    assert change.timestamp == START + 60 * change.index
    assert change.detected_timestamp == START + 60 * change.detected_index


@pytest.mark.parametrize(
    ("values", "timestamps", "message"),
    [
        ([1, float("inf")], minutes(2, 50), "row 1: inf is not a finite"),
        ([1, "2"], minutes(2, 50), "row 1: '2' is not a number"),
        ([1, 10**400], minutes(2, 50), "row 1"),
        ([[1, 2]], minutes(2, 50), "one series"),
        ([1, 2], minutes(1, 50), "2 values but 1 timestamps"),
        ([1, 2], minutes(2, 50)[::-1], "row 1: this timestamp is older"),
        ([1], minutes(1), "older than the last update's"),
        ([1], [START * 1000], "not a time in Unix seconds"),
        ([1], [None], "not Unix seconds or a datetime"),
        ([1], None, "earlier points had timestamps"),
    ],
)
def test_bad_input_is_named_and_leaves_the_detector_as_it_was(values, timestamps, message):
    detector = Detector()
    detector.update(step()[:50], minutes(50))
    before = detector.to_bytes()
    with pytest.raises(ObservationError, match=message):
        detector.update(values, timestamps)
    assert detector.to_bytes() == before


@pytest.mark.parametrize(
    "options",
    [{"lag": 101}, {"lagg": 1}, {"threshold": 1}, {"model": "x"}, {"timezone": "Mars/Base"}],
)
def test_a_bad_setting_is_named(options):
    with pytest.raises(SettingsError, match=next(iter(options))):
        Detector(**options)


def test_warm_up_points_are_held_back_and_then_scored():
    detector, values = Detector(), step()
    assert len(detector.update(values[:19]).scores) == 0
    assert detector.warmup_left == 1
    step_20 = detector.update(values[19])
    assert (step_20.first_index, len(step_20.scores)) == (0, 13)


@pytest.mark.parametrize("values", [[], [None], [3.0], [None] * 30, [1.0, 2.0]])
def test_a_tiny_series_has_a_score_for_each_point_and_no_change(values):
    result = detect(values)
    assert (len(result.scores), result.changes) == (len(values), [])


def test_detect_ends_the_warm_up_at_the_end_of_the_data():
    assert [change.index for change in detect([1.0] * 8 + [9.0] * 8).changes] == [8]


def test_many_changes_in_one_update_are_all_returned():
    levels = np.arange(150) * 50.0 * (-1) ** np.arange(150)
    changes = detect(step(sizes=levels, length=60), model="gaussian").changes
    assert {change.index for change in changes} >= set(range(60, 9000, 60))


@given(
    st.sampled_from([0, 1, 7, 30]),
    st.sampled_from([None, {"mu": 0, "kappa": 1, "alpha": 1, "beta": 1}]),
    st.sets(st.integers(0, 99), max_size=4),
    st.integers(0, 150),
)
def test_points_taken_singly_score_as_a_batch_does_around_gaps_and_resets(lag, prior, gaps, reset):
    values = np.random.default_rng(0).normal(size=100)
    values[list(gaps)] = np.nan
    quick, plain = (Detector(model="gaussian", lag=lag, prior=prior) for _ in range(2))
    for time, value in enumerate(values.tolist()):
        if time == reset:
            quick.reset(), plain.reset()
        expected = plain.update(value, time).scores
        found = quick.update_point(value, float(time))
        np.testing.assert_array_equal(
            found[:1] if found else quick.update(value, time).scores, expected
        )
    assert quick.to_bytes() == plain.to_bytes()


@pytest.mark.parametrize("seen", [0, 10, 60])
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda own: pickle.loads(pickle.dumps(own))])
def test_a_copy_goes_on_as_the_original_does(seen, duplicate):
    values, original = np.random.default_rng(0).normal(np.repeat([0, 6], 100)), Detector()
    original.update(values[:seen])
    other = duplicate(original)
    assert [change.index for change in other.update(values[seen:]).changes] == [100]
    original.update(values[seen:])
    assert other.to_bytes() == original.to_bytes()
