import numpy as np
import pytest
from arviz import ess, rhat
from scipy.signal import lfilter

from detector import FitError
from detector.fits import fit, sampler
from detector.fits.cumulative import CumulativeLogit
from tests.detector.fits import naive


def survey(rows, seed=0):
    rng = np.random.default_rng(seed)
    age, region = rng.normal(40, 10, rows), rng.choice(["east", "north", "west"], rows)
    latent = 0.08 * (age - 40) + (region == "west") + rng.logistic(size=rows)
    return {"y": np.searchsorted([-1, 0.5, 2], latent), "age": age, "region": region}


@pytest.mark.parametrize(
    "y", [[0, 1, 0, 2, 1, 1, 2, 2], [0, 0, 0, 1, 1, 2, 2, 2], [0, 0, 2, 0, 2, 0, 2, 2]]
)
def test_small_separated_and_gappy_data_match_quadrature(y):
    x, priors = np.arange(8) / 3, {"cutpoint_sd": 2, "coefficient_sd": 1.5}
    result = fit("ordinal", {"y": y, "x": x}, levels=[0, 1, 2], priors=priors, draws=12_000).result
    means, sds = naive.ordinal_moments(x, y, 2, 1.5)
    assert [own["mean"] for own in result["parameters"].values()] == pytest.approx(means, abs=0.06)
    assert [own["sd"] for own in result["parameters"].values()] == pytest.approx(sds, rel=0.05)
    assert result["diagnostics"]["ok"]


def test_the_gradient_is_that_of_the_density():
    rng = np.random.default_rng(0)
    model = CumulativeLogit(rng.normal(size=(2, 50)), rng.integers(0, 4, 50), 5, 2.0, np.ones(2))
    at = rng.normal(size=(1, 6))
    logs, gradients = model.density(np.vstack([at, at + 1e-7 * np.eye(6)]))
    assert (logs[1:] - logs[0]) / 1e-7 == pytest.approx(gradients[0], abs=1e-3)


def test_the_diagnostics_are_those_of_arviz():
    rng = np.random.default_rng(0)
    draws = np.array([lfilter([1], [1, -phi], rng.normal(size=(4, 1000))) for phi in (0, 0.8)])
    draws[1, 0] += 0.3
    assert sampler.r_hat(draws) == pytest.approx([rhat(own) for own in draws], abs=1e-4)
    assert sampler.effective_size(draws) == pytest.approx([ess(own) for own in draws], rel=0.05)


def test_coefficients_and_predictions_are_recovered():
    rows = [{"age": 40, "region": "east"}]
    result = fit("ordinal", survey(6000), y="y", predict=rows, along="region").result
    truth = {"age": 0.08, "region[north]": 0, "region[west]": 1, "cutpoint[0]": 2.2}
    for name, value in truth.items():
        assert (
            abs(result["parameters"][name]["mean"] - value) < 3 * result["parameters"][name]["sd"]
        )
    first, *along = result["predictions"]
    assert first["probabilities"] == pytest.approx([0.269, 0.354, 0.258, 0.119], abs=0.03)
    assert all(
        a < p < b for p, (a, b) in zip(first["probabilities"], first["intervals"], strict=True)
    )
    assert [own["row"]["region"] for own in along] == ["east", "north", "west"]
    assert result["diagnostics"]["ess"] > 2000


def test_the_default_priors_scale_with_a_predictor():
    data = survey(200)
    one, other = (fit("ordinal", data | {"age": data["age"] * k}, y="y").result for k in (1, 1e6))
    assert one["parameters"]["age"]["mean"] == pytest.approx(
        other["parameters"]["age"]["mean"] * 1e6, rel=0.02
    )


def test_separation_an_empty_level_and_dropped_rows_are_reported():
    x = [*range(40), None]
    result = fit(
        "ordinal", {"y": ["low"] * 20 + ["high"] * 21, "x": x}, levels=["low", "middle", "high"]
    ).result
    empty, separated = result["diagnostics"]["notes"]
    assert "'middle'" in empty
    assert "separates" in separated
    assert (result["rows_used"], result["rows_dropped"]) == (40, 1)


def test_chains_that_do_not_mix_are_not_ok(monkeypatch):
    real = sampler.sample

    def stuck(*arguments):
        found = real(*arguments)
        found.draws[:, 0] += 1
        return found

    monkeypatch.setattr(sampler, "sample", stuck)
    checks = fit("ordinal", survey(200), y="y").result["diagnostics"]
    assert not checks["ok"]
    assert "R-hat" in checks["warnings"][0]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"y": "region"}, "levels: give the order"),
        ({"levels": [0, 1, 2]}, "'3' is not one of the levels"),
        ({"predictors": ["height"]}, "no column 'height'"),
        ({"predictors": ["y"]}, "the outcome is not one"),
        ({"priors": {"coefficient_sd": {"agee": 1}}}, "'agee' is not a predictor"),
        ({"predict": [{"age": 1}]}, "row 0: 'region' is missing"),
        ({"predict": [{"age": 1, "region": "south"}]}, "'south' is not one of the levels"),
    ],
)
def test_bad_input_is_named(options, words):
    with pytest.raises(FitError, match=words):
        fit("ordinal", survey(100), **{"y": "y"} | options)
