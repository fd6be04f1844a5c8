import numpy as np
import pytest

from detector import Detector, ObservationError, SettingsError, detect
from tests.detector import naive


def assert_exact(predictive, numbers, values, timestamps=None, **options):
    for lag, expected in naive.exact_scores(predictive, numbers, lags=(0, 7, 100)).items():
        scores = detect(values, timestamps, lag=lag, **options).scores
        np.testing.assert_allclose(scores, expected, atol=0.005)


def test_linear_matches_the_exact_filter_at_uneven_times():
    rng = np.random.default_rng(0)
    times = 1.7e9 + rng.exponential(60, 400).cumsum()
    values = rng.normal(size=400) + abs(times - times[150]) / 1000 + 2 * (times > times[300])
    prior = {"mu": 5, "kappa": 0.05, "alpha": 1, "beta": 2, "slope_kappa": 1e5}
    predictive = naive.linear(values, times, **prior)
    assert_exact(predictive, values, values, times, model="linear", prior=prior)


@pytest.mark.parametrize("rates", [(0.1, 0.6, 0.2), (3, 5, 2), (1e6, 1.002e6, 1e6)])
def test_poisson_matches_the_exact_filter(rates):
    values = np.random.default_rng(0).poisson(np.repeat(rates, 500))
    prior = {"alpha": 0.3, "beta": 0.3 / rates[0]}
    assert_exact(naive.poisson(values, **prior), values, values, model="poisson", prior=prior)


def test_bernoulli_matches_the_exact_filter():
    values = np.random.default_rng(0).random(1500) < np.repeat([0.1, 0.5, 0.3], 500)
    predictive = naive.categorical(values.astype(int), (2, 0.5))
    assert_exact(predictive, values, values, model="bernoulli", prior={"alpha": 0.5, "beta": 2})


def test_categorical_matches_the_exact_filter():
    rng, levels, alpha = np.random.default_rng(0), ["a", "b", "c"], [1, 0.5, 2]
    mixes = ([0.6, 0.3, 0.1], [0.2, 0.3, 0.5], [0.3, 0.4, 0.3])
    codes = np.concatenate([rng.choice(3, 500, p=mix) for mix in mixes])
    options = {"model": "categorical", "levels": levels, "prior": {"alpha": alpha}}
    assert_exact(naive.categorical(codes, alpha), codes, np.take(levels, codes), **options)


def test_linear_takes_a_gap_in_a_trend_as_no_change():
    times = np.r_[0:200, 500:700] * 60.0
    values = times / 600 + np.random.default_rng(0).normal(size=400)
    assert detect(values, times, model="linear").changes == []
    assert [change.index for change in detect(values, model="linear").changes] == [200]


def test_linear_reports_a_change_of_slope_per_second():
    times = np.arange(300) * 10.0
    values = 0.05 * abs(times - 1500) + np.random.default_rng(0).normal(size=300)
    [change] = detect(values, times, model="linear").changes
    assert (change.kind, change.direction, change.after.slope_unit) == ("trend", "up", "second")
    assert change.before.slope == pytest.approx(-0.05, rel=0.02)


def test_only_ordered_levels_give_a_direction():
    values, levels = ["good"] * 60 + ["bad", "fair"] * 30, ["bad", "fair", "good"]
    [change] = detect(values, model="categorical", levels=levels).changes
    assert (change.kind, change.direction, change.relative_change) == ("mix", None, None)
    assert change.before.shares == {"bad": 0, "fair": 0, "good": 1}
    [change] = detect(values, model="categorical", levels=levels, ordered=True).changes
    assert (change.direction, change.before.level) == ("down", 3)


@pytest.mark.parametrize(
    ("options", "values", "message"),
    [
        ({"model": "poisson"}, [1, -2], "row 1: -2 is not a count"),
        ({"model": "poisson"}, [1, None, 2.5], "row 2: 2.5 is not a count"),
        ({"model": "bernoulli"}, [True, None, 1e-30], "row 2: 1e-30 is not 0 or 1"),
        ({"model": "categorical", "levels": ["a", 2]}, ["a", 2.0, None, "z"], "row 3: 'z' is not"),
    ],
)
def test_a_value_outside_the_support_is_refused_by_name(options, values, message):
    with pytest.raises(ObservationError, match=message):
        Detector(**options).update(values)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "categorical"}, "levels"),
        ({"model": "categorical", "levels": [1, "1"]}, "twice"),
        ({"model": "categorical", "levels": [1, 2], "prior": {"alpha": [1]}}, "1 pseudo-counts"),
        ({"levels": ["a", "b"]}, "only `categorical`"),
        ({"model": "poisson", "period": "day"}, "only `auto`"),
        ({"model": "poisson", "prior": {"alpha": 1}}, "prior.beta"),
        ({"prior": {"alpha": 1}}, "name a model"),
    ],
)
def test_settings_that_do_not_fit_the_model_are_refused(options, message):
    with pytest.raises(SettingsError, match=message):
        Detector(**options)
