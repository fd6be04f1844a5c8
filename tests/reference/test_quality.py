import pytest

from benchmarks import checks
from benchmarks.checks import switchpoint

pytestmark = pytest.mark.reference


def test_cloud_metrics_are_quiet_and_no_plain_shift_is_missed(data):
    found, counts = checks.metrics(switchpoint, data)
    assert (found, len(counts)) == (7, 9)
    assert sum(counts) <= 45
    assert max(counts) <= 12


def test_cycles_are_learnt_and_their_anomalies_found(data):
    results = checks.seasonal(switchpoint, data)
    assert results["art_daily_perfect_square_wave"] == results["art_daily_small_noise"] == ([], 0)
    assert results["art_daily_jumpsup"] in [([1], 0), ([2], 0), ([3], 0)]
    inside, outside = results["nyc_taxi"]
    assert inside.count(0) <= 1
    assert outside <= 20


def test_changes_agree_with_the_turing_datasets_annotators(data):
    f1, covering = checks.tcpd(switchpoint, data)
    assert f1 >= 0.72
    assert covering >= 0.66


def test_the_scoring_gives_the_published_figures_for_no_changes(data):
    assert checks.tcpd(lambda *_: [], data) == pytest.approx([0.617, 0.538], abs=0.001)
