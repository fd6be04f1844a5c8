import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from detector import vectormath


@numba.njit
def compiled(function, *arguments):
    return function(*arguments)


@given(st.floats(1e-300, 1e300))
def test_log_matches_the_library(x):
    assert compiled(vectormath.log, x) == pytest.approx(np.log(x), rel=1e-10, abs=1e-300)


@given(st.floats(-300, 300))
def test_exp_matches_the_library(x):
    assert compiled(vectormath.exp, x) == pytest.approx(np.exp(x), rel=1e-9)


@given(st.floats(-1e3, 1e3), st.floats(1e-3, 1e3), st.floats(1e-3, 1e5))
def test_student_matches_scipy(miss, scale, alpha):
    factor, exponent = compiled(vectormath.student, miss, 2 * alpha * scale**2, alpha)
    expected = stats.t.logpdf(miss, 2 * alpha, scale=scale)
    assert np.log(factor) + exponent == pytest.approx(expected, rel=1e-7, abs=1e-7)
