import numpy as np
import pytest
from scipy import stats

from detector import Detector, detect
from tests.detector import naive
from tests.servers import step

GRAPHLAB_PRIOR = {"mu": 0, "kappa": 1, "alpha": 0.1, "beta": 0.01}


def test_scores_match_the_values_that_graphlab_published():
    scores = detect([100] * 25 + [200] * 25, model="gaussian", prior=GRAPHLAB_PRIOR, lag=5).scores
    assert scores[24:26] == pytest.approx([0.136735367681, 0.831430606595], abs=1e-6)


@pytest.mark.parametrize("shift", [0, 0.6, 4], ids=["noise", "small", "large"])
def test_scores_match_the_exact_filter(shift):
    rng = np.random.default_rng(1)
    values = rng.normal(size=5000) + np.repeat(rng.normal(size=20) * shift, 250)
    prior = {"mu": 0.5, "kappa": 1, "alpha": 1, "beta": 2}
    exact = naive.exact_scores(naive.gaussian(values, **prior), values, lags=(0, 7, 100))
    for lag, expected in exact.items():
        scores = detect(values, model="gaussian", prior=prior, lag=lag).scores
        np.testing.assert_allclose(scores, expected, atol=0.005)


def test_a_tight_prior_far_from_the_data_does_not_underflow():
    values, prior = np.add(step(), 1000), {"mu": 0, "kappa": 100, "alpha": 1000, "beta": 1000}
    exact = naive.exact_scores(naive.gaussian(values, **prior), values, lags=(7,))[7]
    np.testing.assert_allclose(
        detect(values, model="gaussian", prior=prior).scores, exact, atol=1e-4
    )


@pytest.mark.parametrize("seed", range(5))
def test_a_small_shift_after_a_long_quiet_is_found(seed):
    values = np.random.default_rng(seed).normal(size=51_000)
    values[50_000:] += 0.5
    changes = detect(values, model="gaussian").changes
    assert [c.direction for c in changes if abs(c.index - 50_000) < 100] == ["up"]


def test_a_change_reports_the_sample_statistics_of_its_regimes():
    values = np.multiply(step(), 4) + 120
    [change] = detect(values, model="gaussian").changes
    before, after = values[:100], values[100 : change.detected_index + 1]
    assert (change.before.level, change.after.level) == pytest.approx(
        (before.mean(), after.mean()), rel=1e-3
    )
    assert change.after.spread == pytest.approx(after.std(ddof=1))
    assert change.relative_change == pytest.approx(after.mean() / before.mean() - 1, rel=1e-2)


def test_a_change_of_variance_is_one_of_spread():
    values = np.random.default_rng(0).normal(size=400) * np.repeat([1, 5], 200)
    [change] = detect(values, model="gaussian").changes
    assert (change.kind, change.direction) == ("spread", "up")


def test_a_huge_shift_does_not_blunt_the_next():
    changes = detect(step(sizes=(0, 1e6, 1e6 + 4)), model="gaussian").changes
    assert [change.index for change in changes] == [100, 200]


def test_the_forecast_is_the_predictive_distribution():
    values = np.random.default_rng(0).normal(10, 2, 3000)
    detector = Detector(model="gaussian", expected_runlength=1e9)
    detector.update(values)
    forecast = detector.forecast()
    assert forecast.mean == pytest.approx(values.mean(), abs=0.01)
    expected = stats.norm.interval(0.95, values.mean(), values.std())
    assert forecast.interval == pytest.approx(expected, abs=0.02)


def test_state_stays_within_4_kb():
    rng, detector = np.random.default_rng(0), Detector(model="gaussian")
    times = 1.7e9 + rng.random(20_000).cumsum()
    for chunk in np.array_split(np.arange(20_000), 200):
        detector.update(rng.normal(size=len(chunk)), times[chunk])
        assert len(detector.to_bytes()) <= 4096
