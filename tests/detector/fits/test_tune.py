import numpy as np
import pytest
from scipy import stats

from detector import Detector, detect
from detector.fits import fit

LEVELS = np.random.default_rng(0).uniform(1, 9, 30).repeat(80)
WAVE = 5 * np.sin(np.arange(len(LEVELS)) * 2 * np.pi / 37)
SERIES = {
    "poisson": lambda rng: rng.poisson(LEVELS),
    "gaussian": lambda rng: rng.normal(LEVELS, 0.4),
    "bernoulli": lambda rng: rng.random(len(LEVELS)) < LEVELS / 10,
    "categorical": lambda rng: np.array(list("abc"))[rng.binomial(2, LEVELS / 10)],
    "auto": lambda rng: rng.standard_t(2, len(LEVELS)) + 5 * LEVELS,
}


@pytest.mark.parametrize("model", SERIES)
def test_the_model_that_made_the_data_is_chosen(model):
    y = SERIES[model](np.random.default_rng(1))
    result = fit("tune", {"y": y}).result
    assert result["settings"]["model"] == model
    assert 40 <= result["settings"]["expected_runlength"] <= 250
    previewed = [change["index"] for change in result["changes"]]
    assert previewed == [change.index for change in detect(y, **result["settings"]).changes]


def test_a_cycle_is_found_in_points_or_in_seconds():
    y = np.random.default_rng(0).normal(WAVE)
    assert fit("tune", {"y": y}).result["settings"]["period"] == 37
    timed = fit("tune", {"y": y, "t": 1.6e9 + 60 * np.arange(len(y))}, x="t").result
    assert (timed["settings"]["period"], timed["changes"]) == (37 * 60, [])


def test_misfit_does_not_buy_a_short_run_length():
    walk = np.random.default_rng(0).standard_t(3, 3000).cumsum()
    result = fit("tune", {"y": walk}).result
    assert result["settings"]["expected_runlength"] >= min(
        250, 3000 / (len(result["changes"]) + 1) / 2.5
    )


@pytest.mark.parametrize(
    ("model", "prior", "density"),
    [
        ("poisson", {"alpha": 2, "beta": 0.5}, stats.nbinom(2, 1 / 3).logpmf),
        ("gaussian", {"mu": 1, "kappa": 1, "alpha": 2, "beta": 9}, stats.t(4, 1, 3).logpdf),
    ],
)
def test_the_predictive_density_is_in_the_users_units(model, prior, density):
    logs, _ = Detector(model=model, prior=prior).log_predictive(np.array([3.0]), np.empty(0))
    assert logs[0] == pytest.approx(density(3) + np.log(1 / 250), abs=1e-5)


@pytest.mark.parametrize("model", ["auto", "gaussian", "linear"])
def test_every_density_sums_to_one(model):
    past, grid = (
        np.random.default_rng(0).normal(50, 3, 60),
        50 + 3 * np.sinh(np.linspace(-7, 7, 400)),
    )
    logs = [
        Detector(model=model).log_predictive(np.append(past, x), np.empty(0))[0][-1] for x in grid
    ]
    assert np.trapezoid(np.exp(logs), grid) == pytest.approx(1, abs=0.02)
