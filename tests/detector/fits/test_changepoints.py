from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import logsumexp

from benchmarks import simulated
from detector import FitError
from detector.fits import fit
from detector.fits.changepoints import lattice, search
from detector.fits.changepoints.counts import Rates, Shares
from detector.fits.changepoints.lines import LinePrior, Lines, Noise
from detector.fits.changepoints.moments import RunningSums
from service.documents import to_json
from tests import EXAMPLES
from tests.detector.fits import naive

COAL = EXAMPLES / "coal.csv"


def changepoints(y, x=None, **options):
    data = {"y": y} | ({} if x is None else {"x": x})
    return fit("changepoints", data, **options | ({} if x is None else {"x": "x"})).result


def places(result):
    return [change["index"] for change in result["changes"]]


def steps(seed, levels, length):
    return np.random.default_rng(seed).normal(np.repeat(levels, length))


def test_coal_has_its_exact_answers():
    options = {"x": "year", "family": "poisson", "count": 1, "priors": {"rate": 1}}
    result = fit("changepoints", pd.read_csv(COAL), **options).result
    rates = [result["parameters"][f"rate[{n}]"][key] for n in (0, 1) for key in ("mean", "sd")]
    assert rates == pytest.approx([3.0870, 0.2860, 0.9317, 0.1175], abs=5e-5)
    [change] = result["changes"]
    found = [change[key] for key in ("x", "x_mean", "x_sd")]
    assert found == pytest.approx([1892, 1890.784, 2.441], abs=5e-4)
    imputed = {own["x"]: own["mean"] for own in result["imputed"]}
    assert imputed == pytest.approx({1890: 2.152, 1934: 0.932}, abs=5e-4)


@pytest.mark.parametrize("count", [None, 0, 1, 3])
def test_the_lattice_sums_over_every_segmentation(count):
    y = np.array([4, 6, np.nan, 3, 0, 1, 0, 5, 7, 2.0])
    family, nodes = Rates(y, 0.5), np.arange(11)
    by_row, by_count, total = naive.change_chances(
        lambda i, j: family.evidence(np.array([i]), np.array([j]))[0],
        10,
        count,
        0.2 if count is None else 1,
    )
    if count is None:
        built = lattice.with_hazard(family, nodes, np.ones(11), 0.2)
        assert built.count_chances(9) == pytest.approx(by_count)
    else:
        built = lattice.with_count(family, nodes, np.ones(11), count)
    assert built.evidence == pytest.approx(total)
    assert built.node_chances()[:-1] == pytest.approx(by_row, abs=1e-7)


def gain_from_splitting(evidence):
    return evidence(0, 3) + evidence(3, 8) - evidence(0, 8)


def of_family(family):
    return lambda i, j: family.evidence(np.array([i]), np.array([j]))[0]


@pytest.mark.parametrize("sloped", [0, 1])
def test_a_line_has_the_evidence_of_dense_algebra(sloped):
    rng = np.random.default_rng(0)
    x, y = np.sort(rng.uniform(5, 30, 8)), rng.normal(4, 2, 8)
    family = Lines(x, y, LinePrior(3.0, 5.0, sloped), Noise(np.full(8, 1.5**2), 3.0, 1.5))
    expected = gain_from_splitting(
        lambda i, j: naive.conjugate_evidence(x[i:j], y[i:j], 3.0, 5.0, 1.5, 3.0, sloped)
    )
    assert gain_from_splitting(of_family(family)) == pytest.approx(expected)


def test_counts_and_categories_have_the_evidence_of_their_predictions():
    y = np.array([2, 0, 1, 1, 2, 2, 0, 2.0])

    def rates(i, j):
        shapes, weights = 1 + np.cumsum(y[i:j]) - y[i:j], 0.5 + np.arange(j - i)
        return stats.nbinom.logpmf(y[i:j], shapes, weights / (weights + 1)).sum()

    def shares(i, j):
        prior = 0.5 + np.bincount(y.astype(int)) / 8
        seen = [(y[i:t] == y[t]).sum() + prior[int(y[t])] for t in range(i, j)]
        return np.log(seen / (prior.sum() + np.arange(j - i))).sum()

    for family, expected in ((Rates(y, 0.5), rates), (Shares(y, list("abc")), shares)):
        assert gain_from_splitting(of_family(family)) == pytest.approx(
            gain_from_splitting(expected)
        )


@pytest.mark.parametrize("with_errors", [False, True])
def test_a_shared_sigma_is_integrated_out(with_errors):
    rng = np.random.default_rng(1)
    x, se = np.arange(3.0, 13), rng.uniform(0.2, 1, 10) * with_errors
    y = rng.normal(np.where(x < 8, 5, 12 - x), 0.7)
    sigmas, each, logs = np.arange(0.02, 6, 0.04), [], []
    for sigma in sigmas:
        variances = se**2 + sigma**2
        by_row, _, total = naive.change_chances(
            lambda i, j, v=variances: naive.line_evidence(x[i:j], y[i:j], v[i:j], 10, 2), 10, 1
        )
        each.append(by_row)
        logs.append(total - 2 * sigma)
    weights = np.exp(logs - logsumexp(logs))
    options = {"priors": {"intercept_sd": 10, "slope_sd": 2, "sigma_rate": 2}, "count": 1}
    options |= {"se": "se"} if with_errors else {}
    result = fit("changepoints", {"x": x, "y": y, "se": se}, x="x", y="y", **options).result
    assert result["change_probability"] == pytest.approx(weights @ each, abs=2e-3)
    assert result["parameters"]["sigma"]["mean"] == pytest.approx(weights @ sigmas, abs=5e-3)


def test_a_short_run_keeps_its_digits_far_along_a_long_series():
    x = np.arange(1e6)
    y = np.random.default_rng(0).normal(size=len(x)) + 1e7 * (x > 10)
    found = RunningSums(np.full(len(x), 0.3), x, y).moments(
        np.array([999_990]), np.array([999_995])
    )
    exact = [Fraction(value) for value in y[999_990:999_995]]
    squares = sum((value - sum(exact) / 5) ** 2 for value in exact)
    assert (found.xx[0], found.yy[0]) == pytest.approx((3.0, 0.3 * float(squares)), rel=1e-8)


@pytest.mark.parametrize("count", ["auto", 3])
def test_chosen_nodes_give_what_every_row_would(monkeypatch, count):
    y, options = steps(3, [0, 0.45, 3, 2.4], 400), {"family": "gaussian", "count": count}
    coarse = changepoints(y, **options)
    monkeypatch.setattr(search, "_EXACT_ROWS", 2000)
    monkeypatch.setattr(search, "_MOST_SEGMENTS", 4_000_000)
    monkeypatch.setattr(lattice, "_MOST_OPEN", 2000)
    exact = changepoints(y, **options)
    assert (coarse["diagnostics"]["exact"], exact["diagnostics"]["exact"]) == (False, True)
    gap = np.cumsum(coarse["change_probability"] - exact["change_probability"])
    assert np.abs(gap).max() < 0.05
    assert places(coarse) == pytest.approx(places(exact), abs=10)


SIMULATIONS = {
    "gaussian": ("level[1]", 1.5, lambda rng, late: rng.normal(1.5 * late)),
    "auto": ("level[1]", 1.5, lambda rng, late: rng.normal(1.5 * late)),
    "linear": ("slope[1]", 0.05, lambda rng, late: rng.normal(late * (np.arange(200) * 0.05 - 2))),
    "poisson": ("rate[1]", 5, lambda rng, late: rng.poisson(2 + 3 * late)),
    "bernoulli": ("probability[1]", 0.7, lambda rng, late: rng.random(200) < 0.2 + 0.5 * late),
}


@pytest.mark.parametrize("family", SIMULATIONS)
def test_intervals_cover_the_truth_as_often_as_they_say(family):
    name, truth, simulate = SIMULATIONS[family]
    covered = []
    for seed in range(200):
        rng = np.random.default_rng(seed)
        at = rng.integers(70, 130)
        y = simulate(rng, np.arange(200) >= at)
        result = changepoints(y, family=family, count=1, draws=1000)
        (low, high), ends = result["changes"][0]["interval"], result["parameters"][name]["hdi"]
        covered.append((low <= at <= high, ends[0] <= truth <= ends[1]))
    assert ((np.mean(covered, axis=0) >= 0.91) & (np.mean(covered, axis=0) < 1)).all()


def test_a_change_near_the_end_is_found():
    found = [places(changepoints(steps(seed, [0, 5], [490, 10]), draws=400)) for seed in range(40)]
    assert sum(own == pytest.approx([490], abs=2) for own in found) >= 38


@pytest.mark.parametrize("family", ["auto", "linear"])
def test_a_bend_is_in_one_place_whatever_the_unit_of_x(family):
    t = np.arange(200)
    y = np.random.default_rng(0).normal(0.2 * np.abs(t - 100))
    days = np.datetime64("2020-01-01") + t
    axes = [None, t + 18_262, (t + 18_262) * 86_400, days, [str(day) for day in days]]
    found = [changepoints(y, x, family=family) for x in axes]
    assert places(found[0]) == pytest.approx([100], abs=15)
    for result in found:
        assert result["change_probability"] == pytest.approx(
            found[0]["change_probability"], abs=1e-6
        )
    assert found[3]["changes"][0]["x"] == str(days[places(found[0])[0]])


@pytest.mark.parametrize("move", [lambda y: y * 1e-6, lambda y: y * 1e9, lambda y: y + 1e9])
def test_the_unit_of_y_does_not_matter(move):
    y = steps(0, [0, 2], 100)
    expected = changepoints(y)["change_probability"]
    assert changepoints(move(y))["change_probability"] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        ([40.0] * 15 + [4.0] * 15, [15]),
        ([7.0] * 5000, []),
        ([0] * 5000, []),
        ([0] * 50 + [3] * 50, [50]),
        (np.insert(steps(0, [0], 200), 100, 50), []),
        (np.insert(steps(0, [0, 0, 5], 100), 100, 1e150), [201]),
        (steps(0, [0, 4] * 5, 100), list(range(100, 1000, 100))),
        (steps(0, [0, 6], 1000) + 8 * np.sin(np.arange(2000) * 2 * np.pi / 96), [1000]),
        (steps(0, np.cumsum([0, 5, 5, -5, 5, -5, -5, 5]), 20), list(range(20, 160, 20))),
        (np.round(steps(0, [66.7], 500) * 0.3), []),
        (100.0 * (np.random.default_rng(0).random(400) < np.repeat([0.05, 0.9], 200)), [200]),
        (["a"] * 40 + ["b", "c"] * 20, [40]),
    ],
)
def test_auto_gets_plain_cases_right(y, expected):
    assert places(changepoints(y)) == pytest.approx(expected, abs=2)


@pytest.mark.parametrize("kind", simulated.NOISES)
def test_auto_is_quiet_on_noise(kind):
    series = (simulated.quiet(kind, np.random.default_rng(seed), 3000)[0] for seed in range(10))
    assert sum(len(changepoints(y, draws=400)["changes"]) for y in series) <= 5


def test_a_point_with_a_large_standard_error_counts_for_little():
    y, se = steps(0, [0], 60), np.ones(60)
    y[40:46], wide = 9.0, np.where(np.arange(60) // 2 % 30 >= 20, 20.0, 1.0)
    for errors, count in ((se, 2), (wide, 0)):
        result = fit("changepoints", {"y": y, "se": errors}, se="se", family="gaussian").result
        assert len(result["changes"]) == count


def test_rows_are_sorted_counted_and_imputed():
    y, x = steps(0, [0, 9], 30), np.arange(60.0)
    y[45], x[3] = np.nan, np.nan
    result = changepoints(y[::-1], x[::-1])
    assert (result["rows_used"], result["rows_dropped"], result["changes"][0]["x"]) == (59, 1, 30)
    [imputed] = result["imputed"]
    assert (imputed["x"], imputed["mean"], imputed["sd"]) == pytest.approx((45, 9, 1), abs=0.5)


def test_a_family_that_does_not_fit_is_not_ok():
    rng = np.random.default_rng(0)
    for family, y in (
        ("poisson", rng.geometric(0.05, 300)),
        ("gaussian", rng.standard_t(1.5, 3000)),
    ):
        checks = changepoints(y, family=family, count=1)["diagnostics"]
        assert not checks["ok"]
        assert "changes may be false" in checks["warnings"][0]


def test_a_clean_change_of_category_is_ok():
    assert changepoints(["up"] * 50 + ["down"] * 50)["diagnostics"]["ok"]


def test_a_quiet_segment_keeps_its_own_noise_beside_a_loud_one():
    y = steps(0, [0], 400) * np.repeat([30, 1], [300, 100]) + np.repeat([1000, 0], [300, 100])
    assert changepoints(y)["parameters"]["sigma[1]"]["mean"] == pytest.approx(1, abs=0.25)


def test_more_changes_than_the_data_has_stay_affordable_and_are_noted():
    result = changepoints(steps(0, [0, 1], 2500), count=10)
    assert "more than the data shows" in result["diagnostics"]["notes"][0]


def test_draws_agree_with_the_exact_moments():
    found = fit("changepoints", {"y": steps(0, [0, 2, -1], 40)}, family="linear", count=2)
    for name, summary in found.result["parameters"].items():
        draws = found.draws[name]
        assert draws.mean() == pytest.approx(summary["mean"], abs=0.08 * summary["sd"])
        assert draws.std() == pytest.approx(summary["sd"], rel=0.1)
    assert found.posterior()["slope"].shape == (4, 1000, 3)


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        ({"a": [1, 2], "b": [1]}, {}, "'b' has 1 rows"),
        ({"a": [1, 2], "b": [1, 2]}, {}, "y: name the column"),
        ({"y": [1, 2]}, {"x": "t"}, "x: there is no column 't'"),
        ({"y": [1, "two", 3]}, {}, "row 1: 'two' is not a number"),
        ({"y": [1, 2.5]}, {"family": "poisson"}, "row 1: 2.5 is not a count"),
        ({"y": [1, None]}, {}, "fewer than two"),
        ({"y": [1, 2, 3]}, {"count": 3}, "room for 2"),
        ({"y": [1, 2], "s": [1, 0]}, {"se": "s"}, "row 1: a standard error"),
        ({"y": [1, 2]}, {"family": "linear", "priors": {"rate": 1}}, "priors.rate"),
        ({"y": [1, 2], "t": ["2020-01-01", "soon"]}, {"x": "t"}, "row 1: 'soon'"),
        ({"y": [1, 2]}, {"famly": "auto"}, "famly: unknown field"),
    ],
)
def test_bad_input_is_named(data, options, words):
    with pytest.raises(FitError, match=words):
        fit("changepoints", data, **options)


@given(
    st.lists(
        st.none() | st.sampled_from([0, 1, 7]) | st.floats(-1e12, 1e12), min_size=2, max_size=40
    ),
    st.sampled_from(["auto", "gaussian", "linear"]),
    st.sampled_from(["auto", 0, 1]),
    st.sampled_from([{}, {"sigma_rate": 1}]),
)
def test_any_series_gives_a_proper_posterior_or_a_clear_error(y, family, count, priors):
    try:
        result = changepoints(y, family=family, count=count, priors=priors, draws=400)
    except FitError:
        return
    assert sum(result["count_probability"].values()) == pytest.approx(1, abs=0.01)
    assert b"null" not in to_json(result["parameters"])
