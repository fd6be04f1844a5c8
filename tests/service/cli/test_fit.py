import json
import subprocess

import pytest

from tests.detector.fits.shop import sales
from tests.detector.fits.test_changepoints import COAL
from tests.servers import COMMAND


def fit(*words, text=None):
    return subprocess.run(
        [COMMAND, "fit", *map(str, words)], input=text, capture_output=True, text=True
    )


def test_a_fit_prints_a_summary_and_writes_its_files(tmp_path):
    page, draws = tmp_path / "coal.html", tmp_path / "draws.json"
    done = fit(
        "changepoints",
        COAL,
        "--count",
        1,
        "--priors",
        '{"rate": 1}',
        "--html",
        page,
        "--draws",
        draws,
    )
    assert "1892" in done.stdout
    assert "3.087" in done.stdout
    assert "Changes in disasters" in page.read_text()
    assert set(json.loads(draws.read_text())["posterior"]) == {"rate", "change"}


def test_a_date_in_three_columns_is_found():
    rows = [f"{str(day).replace('-', ',')},1,{value}" for day, value in zip(*sales(1), strict=True)]
    text = "\n".join(["Year,Month,Day,day_of_week,sales", *rows])
    result = json.loads(fit("decomposition", "-", "--json", text=text).stdout)
    assert (result["y"], result["x"][-1]) == ("sales", "2010-12-31")


def test_a_fit_that_fails_its_checks_says_so():
    text = "n\n" + "0\n90\n3\n" * 40
    assert (
        "failed its checks"
        in fit("changepoints", "-", "--family", "poisson", "--count", 0, text=text).stdout
    )


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["changepoints", COAL, "--y", "deaths"], "no column 'deaths'"),
        (["ordinal", COAL, "--count", 1], "count: unknown field"),
        (["tune", COAL, "--options", "[1]"], "must be a JSON object"),
    ],
)
def test_a_mistake_gets_one_line(words, reason):
    done = fit(*words)
    assert (done.returncode, done.stderr.count("\n"), reason in done.stderr) == (2, 1, True)
