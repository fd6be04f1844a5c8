import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detector import SettingsError, moving_zscore
from tests.detector import naive


def test_the_worked_example():
    scores = moving_zscore([12.2, 11.7, 12.5, 21.4, 10.8, 11.2], 3)
    np.testing.assert_allclose(scores, [np.nan] * 3 + [28.0822, 1.00086, 0.79599], rtol=1e-5)


@given(
    st.integers(2, 40), st.integers(0, 120), st.sampled_from([0, 1e7]), st.sampled_from([0, 1e100])
)
def test_it_matches_the_naive_version_whatever_the_offset_or_spike(window, length, offset, spike):
    values = np.random.default_rng(length).normal(size=length) + offset
    values[10:11] += spike
    np.testing.assert_allclose(
        moving_zscore(values, window), naive.zscore(values, window), rtol=1e-4, atol=1e-6
    )


def test_missing_points_are_passed_over_and_flat_windows_are_defined():
    scores = moving_zscore([0.1, 0.1, None, 0.1, 0.1, 2], 3)
    np.testing.assert_array_equal(scores, [np.nan] * 4 + [0, np.inf])


def test_a_window_of_one_is_refused():
    with pytest.raises(SettingsError, match="window"):
        moving_zscore([1, 2], 1)
