import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detector.models.auto import windows
from detector.models.auto.memory import LONGEST, MEMORY, RECENT
from tests.detector.test_vectormath import compiled

POINTS = st.floats(-1e6, 1e6) | st.sampled_from([0.0, -0.0, 1.0, -1.0])


@given(st.lists(POINTS, min_size=1, max_size=LONGEST), st.integers(0, 2 * RECENT))
def test_bands_are_means_of_the_sorted_points_wherever_the_ring_wraps(points, start):
    memory, count = np.zeros(1, MEMORY)[0], len(points)
    memory["recent"] = np.nan
    memory["recent"][(start + np.arange(count)) % RECENT] = points
    tenths = np.repeat(np.sort(points), 10).reshape(10, count)
    expected = [tenths[1:3].mean(), tenths[3:7].mean(), tenths[7:9].mean()]
    assert compiled(windows.bands, memory, start, count) == pytest.approx(expected, abs=1e-6)
