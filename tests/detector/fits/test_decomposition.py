import numpy as np
import pytest
from scipy import sparse

from detector import Detector, FitError, ObservationError, detect
from detector.fits import fit
from detector.fits.decomposition.regression import regress
from tests.detector.fits.shop import WEEK, sales

DATES, SALES = sales(7)
KNOWN = 6 * 365 + 1


def decompose(dates=DATES[:KNOWN], y=SALES[:KNOWN], **options):
    return fit("decomposition", {"x": dates, "y": y}, x="x", draws=400, **options).result


@pytest.fixture(scope="module")
def result():
    return decompose(country="US", horizon=365)


def test_the_regression_is_that_of_dense_algebra():
    rng = np.random.default_rng(0)
    x, y, weights = rng.normal(size=(30, 5)), rng.normal(size=30), rng.uniform(0.5, 1, 30)
    patterns = sparse.csr_array(rng.random((5, 2)))
    found = regress(sparse.csr_array(x), y, weights, patterns, np.ones(2), np.ones(2), 30)
    precision = x.T * weights @ x / found.noise + np.diag(1 / (patterns @ found.scales))
    covariance = np.linalg.inv(precision)
    assert found.mean == pytest.approx(covariance @ x.T @ (weights * y) / found.noise)
    assert found.spread(sparse.csr_array(x), slice(None)) == pytest.approx(
        np.diag(x @ covariance @ x.T)
    )


def test_the_parts_are_recovered(result):
    special, parameters = result["special_days"], result["parameters"]
    assert (
        special["12-25"]["mean"]
        == special["Christmas Day"]["mean"]
        == pytest.approx(-0.4, abs=0.02)
    )
    assert special["Thanksgiving Day"]["mean"] == pytest.approx(-0.3, abs=0.02)
    assert special["03-05"]["mean"] == pytest.approx(0, abs=0.01)
    assert parameters["weekday[Sunday]"]["mean"] == pytest.approx(np.expm1(WEEK[6]), abs=0.005)
    assert parameters["sigma"]["mean"] == pytest.approx(0.015, rel=0.1)
    weekend = result["components"]["special_days"]["mean"][result["x"].index("2011-12-25")]
    assert weekend == pytest.approx(-0.1, abs=0.03)
    assert result["diagnostics"]["ok"]


def test_the_parts_multiply_to_the_fit(result):
    parts = {name: own["mean"] for name, own in result["components"].items()}
    product = parts.pop("trend") * np.prod([1 + own for own in parts.values()], axis=0)
    assert product == pytest.approx(result["fitted"]["mean"])


def test_the_forecast_holds_the_next_year(result):
    forecast, truth = result["forecast"], SALES[KNOWN : KNOWN + 365]
    assert forecast["x"][0] == "2016-01-01"
    assert np.log(forecast["mean"] / truth).std() < 0.02
    assert np.mean((forecast["lower"] < truth) & (truth < forecast["upper"])) > 0.9


def test_leave_one_out_error_is_that_of_days_really_left_out():
    out = np.random.default_rng(0).random(KNOWN) < 0.15
    result = decompose(y=np.where(out, np.nan, SALES[:KNOWN]), country="US")
    errors = np.log([own["mean"] for own in result["imputed"]] / SALES[:KNOWN][out])
    assert errors.std() == pytest.approx(result["diagnostics"]["loo_rmse"], rel=0.2)
    assert result["rows_dropped"] == out.sum()


def test_a_special_day_may_grow():
    years = DATES.astype("datetime64[Y]").astype(int) - 40
    dip = np.char.endswith(DATES.astype(str), "03-10") * (0.1 + 0.05 * years)
    result = decompose(DATES, SALES * np.exp(-dip))
    effects = result["components"]["special_days"]["mean"]
    early, late = (effects[result["x"].index(f"{year}-03-10")] for year in (2010, 2016))
    assert np.log1p([early, late]) == pytest.approx([-0.1, -0.4], abs=0.04)


def test_one_outage_is_not_its_dates_effect():
    result = decompose(y=np.where(np.arange(KNOWN) == 800, 1.0, SALES[:KNOWN]), country="US")
    assert result["special_days"][str(DATES[800])[5:]]["mean"] == pytest.approx(0, abs=0.02)
    assert result["parameters"]["sigma"]["mean"] == pytest.approx(0.015, rel=0.1)
    assert result["diagnostics"]["outliers"] >= 1


def test_balanced_special_days_sum_to_nothing():
    effects = decompose(country="US", balanced=True)["components"]["special_days"]["mean"]
    winter = np.log1p(effects[300:420])
    assert winter.min() < -0.2
    assert winter.sum() == pytest.approx(0, abs=0.02)


def test_a_second_source_gets_an_offset():
    data = {
        "x": np.append(DATES[:900], DATES[600:1400]),
        "y": np.append(SALES[:900], sales(7, 1)[1][600:1400] * 1.03),
        "from": ["a"] * 900 + ["b"] * 800,
    }
    result = fit("decomposition", data, x="x", source="from").result
    assert result["parameters"]["source[b]"]["mean"] == pytest.approx(0.03, abs=0.004)


@pytest.mark.parametrize("y", [np.log(SALES[:60]) - 7, np.full(60, 5.0)])
def test_a_short_series_of_any_sign_is_fitted(y):
    result = decompose(DATES[:60], y)
    assert "12-25" not in result["special_days"]
    assert result["log"] == (y.min() > 0)
    assert np.abs(result["fitted"]["mean"] - y).max() < 0.06


def test_a_baseline_quiets_the_calendar_and_not_a_shift(result):
    settings, values = result["settings"], SALES[-700:].copy()
    assert detect(values, DATES[-700:], **settings).changes == []
    values[600:] *= 1.05
    [change] = detect(values, DATES[-700:], **settings).changes
    assert (change.index, change.relative_change) == (
        pytest.approx(600, abs=3),
        pytest.approx(0.05, abs=0.015),
    )


def test_a_baseline_is_in_the_forecast_and_the_saved_state(result):
    eve = int(np.flatnonzero(np.datetime64("2015-12-25") == DATES)[0])
    detector = Detector(**result["settings"])
    detector.update(SALES[eve - 100 : eve], DATES[eve - 100 : eve])
    low, high = Detector.from_bytes(detector.to_bytes()).forecast().interval
    assert 0.9 * SALES[eve] < low < SALES[eve] < high < 1.1 * SALES[eve]
    with pytest.raises(ObservationError, match="needs timestamps"):
        Detector(**result["settings"]).update(1.0)


@pytest.mark.parametrize(
    ("dates", "options", "words"),
    [
        (DATES[:10], {}, "28 days"),
        (DATES[:40].repeat(2), {}, "more than one row for 2010-01-01"),
        (DATES[:40], {"country": "ZZ"}, "country: 'ZZ'"),
        (np.arange(40), {}, "more than one row"),
    ],
)
def test_bad_input_is_named(dates, options, words):
    with pytest.raises(FitError, match=words):
        decompose(dates, SALES[: len(dates)], **options)
