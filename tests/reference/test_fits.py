import numpy as np
import pandas as pd
import pytest

from benchmarks import checks
from benchmarks.fit_data import EDUCATION, FULL_MODEL, births, education
from detector import detect
from detector.fits import fit

pytestmark = pytest.mark.reference


def moments(result, key):
    return [summary[key] for summary in result["parameters"].values()]


def decompose(table, **options):
    return fit("decomposition", table, x="date", y="births", country="US", **options).result


def test_teens_changed_around_2008(data):
    table = pd.read_csv(data / "teens_going_out.csv")
    options = {"y": "percent", "x": "years_since_1976", "family": "linear"}
    options["priors"] = {"intercept_sd": 50, "slope_sd": 5, "sigma_rate": 2}
    chances = fit("changepoints", table, count=1, **options).result["change_probability"]
    assert chances[31:34] == pytest.approx([0.206, 0.381, 0.238], abs=5e-4)
    counts = fit("changepoints", table, **options).result["count_probability"]
    assert counts["1"] > counts["2"] > 0


def test_tcpd_is_ahead_of_the_published_defaults(data):
    f1, covering = checks.tcpd(checks.offline, data)
    assert (f1 >= 0.76, covering >= 0.70) == (True, True), (f1, covering)


def test_education_matches_brms(data):
    options = {"predictors": ["hispanic"], "predict": [{"hispanic": 0}, {"hispanic": 1}]}
    priors = {"cutpoint_sd": 1.5, "coefficient_sd": {"hispanic": 2}}
    result = fit("ordinal", education(data), priors=priors, **EDUCATION, **options).result
    assert (result["rows_used"], result["rows_dropped"]) == (3264, 49)
    assert moments(result, "mean") == pytest.approx([-2.20, 2.00, -0.84], abs=0.03)
    assert moments(result, "sd")[2] == pytest.approx(0.18, abs=0.03)
    chances = np.array([own["probabilities"] for own in result["predictions"]])
    assert chances == pytest.approx(np.array([[0.10, 0.78, 0.12], [0.21, 0.74, 0.06]]), abs=0.01)

    result = fit("ordinal", education(data), **FULL_MODEL).result
    assert moments(result, "mean") == pytest.approx([4.81, 9.52, -0.79, 0.70, 0.48], abs=0.03)
    assert moments(result, "sd")[2:] == pytest.approx([0.19, 0.04, 0.09], abs=0.03)
    assert result["diagnostics"]["ess"] >= 2000


def test_births_of_1969_to_1988(data):
    result = decompose(births(data, "1969"))
    assert result["diagnostics"]["loo_r2"] >= 0.96
    assert -0.25 < result["special_days"]["12-25"]["mean"] < -0.15


def test_births_of_2000_to_2014(data):
    table = births(data, "SSA")
    result = decompose(table)
    days = result["special_days"]
    assert -0.55 < days["12-25"]["mean"] < -0.38
    for date in [*(f"{month:02}-13" for month in range(1, 13)), "02-29", "10-31", "09-11"]:
        assert days[date]["hdi"][1] < 0
    assert days["02-14"]["hdi"][0] > 0
    both = decompose(pd.concat([births(data, "CDC"), table]), source="source")
    assert both["parameters"]["source[SSA]"]["mean"] == pytest.approx(0.02, abs=0.003)

    out = np.random.default_rng(0).random(len(table)) < 0.1
    filled = decompose(table.assign(births=table["births"].mask(out)))["imputed"]
    errors = np.log([own["mean"] for own in filled] / table["births"][out])
    assert np.sqrt(np.mean(errors**2)) <= 0.6 * 0.040


def test_births_with_a_baseline_are_quiet_until_they_shift(data):
    table = births(data, "SSA")
    settings = decompose(table[table["date"] < "2013"])["settings"]
    changes = detect(table["births"], table["date"], **settings).changes
    assert [change for change in changes if table["date"][change.index].year >= 2013] == []
    for start in ("2013-03-10", "2013-09-01", "2014-06-20"):
        later = table["date"] >= start
        for factor in (0.95, 1.05):
            shifted = table["births"] * np.where(later, factor, 1)
            found = detect(shifted, table["date"], **settings).changes
            assert any(abs(change.index - later.argmax()) <= 30 for change in found)
