import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from tests import EXAMPLES
from tests.servers import COMMAND, minutes, step


def run(*words, text=None):
    return subprocess.run([COMMAND, *map(str, words)], input=text, capture_output=True, text=True)


@pytest.fixture
def file(tmp_path):
    rows = (f"{time},{value + 20}" for time, value in zip(minutes(200), step(), strict=True))
    (path := tmp_path / "latency.csv").write_text("timestamp,latency\n" + "\n".join(rows))
    return path


def test_changes_are_printed_as_a_dated_table(file):
    lines = run("detect", file).stdout.splitlines()
    assert lines[0] == "1 change in 200 points of 'latency'"
    assert lines[3].startswith("100    2023-11-14 23:53:20")
    assert "rose 2" in lines[3]


def test_json_has_the_changes_that_the_service_finds(file, server, name):
    [change] = json.loads(run("detect", file, "--json").stdout)["changes"]
    [served] = server.write(name, [value + 20 for value in step()], minutes(200))["changes"]
    del change["stream"], change["summary"]
    assert change.items() <= served.items()


def test_standard_input_with_no_change_says_so():
    assert run("detect", "-", text="7\n" * 50).stdout.startswith("No changes in 50 points")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--lagg", 5], "--lagg"),
        (["--lag", "x"], "--lag"),
        (["--top", 7], "not a share"),
        (["--lag", 500], "lag"),
        (["--value", "x"], "no column 'x'"),
        (["--prior", "{"], "not JSON"),
    ],
)
def test_a_mistake_gets_one_line(file, flags, cause):
    done = run("detect", file, *flags)
    assert (done.returncode, done.stderr.count("\n"), cause in done.stderr) == (2, 1, True)


BENCHMARKS = (EXAMPLES / "benchmarks.csv", "--group-by", "benchmark")
COMMITS = [line.split(",")[1] for line in BENCHMARKS[0].read_text().splitlines()[1::3]]


def test_a_label_is_carried_into_every_output(tmp_path):
    done = run(
        "detect",
        *BENCHMARKS,
        "--json",
        "--top",
        "2%",
        "--scores",
        tmp_path / "s.csv",
        "--html",
        tmp_path / "a.html",
    )
    found = json.loads(done.stdout)
    expected = [("parse", COMMITS[48]), ("render", COMMITS[21])]
    assert [(change["stream"], change["label"]) for change in found["changes"]] == expected
    assert [(row["stream"], row["label"]) for row in found["top"]][:4:2] == expected
    scores = pd.read_csv(tmp_path / "s.csv")
    assert (len(scores), *scores.loc[scores["score"] > 0.5, "label"]) == (
        180,
        COMMITS[48],
        COMMITS[21],
    )
    assert COMMITS[48] in (tmp_path / "a.html").read_text()


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        (["up"], 1),
        (["up", "--min-size", "20%"], 0),
        (["down", "--since", "2026-03-10"], 0),
        (["any", "--since", COMMITS[53] + "0" * 33], 1),  # it began before, and shows only now
        (["any", "--since", -3], 0),
        (["down", "--since", 10], 1),
        (["up", "--since", "2030-01-01"], 3),
        (["up", "--since", "nowhere"], 2),
    ],
)
def test_the_gate_has_a_status_for_each_verdict(flags, status):
    done = run("detect", *BENCHMARKS, "--fail-on", *flags)
    assert (done.returncode, done.stderr.count("\n")) == (status, 1)


def test_a_short_series_never_passes_the_gate():
    done = run("detect", "-", "--fail-on", "up", text="5\n5\n5\n50\n")
    assert (done.returncode, "too few to judge" in done.stderr) == (3, True)


def test_names_are_text_in_a_terminal_and_in_a_spreadsheet():
    text = "=cmd(),\x1b[2J\n" + "1.5,2.5\n" * 15 + "9.5,7.5\n" * 15
    assert "\x1b" not in run("detect", "-", text=text).stdout
    assert "\n'=cmd()," in run("detect", "-", "--scores", "-", text=text).stdout


def test_help_imports_nothing_heavy():
    code = "import sys, service.cli; print({'numpy', 'pydantic', 'httpx'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def results(commits, runs=1, time=lambda commit, run: ""):
    """`fast` slows by half at commit 40. `old` did so at 15, and was removed at 25."""
    rng, rows = np.random.default_rng(0), ["commit,name,ms" + ",ts" * bool(time(0, 0))]
    for commit in commits:
        levels = {"fast": 10 + 5 * (commit >= 40)} | (
            {"old": 90 + 45 * (commit >= 15)} if commit < 25 else {}
        )
        for place, (name, level) in enumerate(pair for pair in levels.items() for _ in range(runs)):
            rows.append(f"c{commit:x}f,{name},{rng.normal(level, 0.1)}{time(commit, place)}")
    return "\n".join(rows)


def test_a_regression_fails_one_build_however_many_runs_it_has():
    flags = ("--group-by", "name", "--fail-on", "up", "--since", -1)
    statuses = [
        run("detect", "-", *flags, text=results(range(n), 5)).returncode for n in (41, 42, 43)
    ]
    assert statuses == [0, 1, 0]


def test_mixed_benchmarks_are_refused_and_newest_first_is_turned_round():
    def stamp(commit, run):
        return f",{1_700_000_000 + 3600 * commit + run}"

    text = results(range(59, -1, -1), 3, stamp)
    assert "one for each 'name'" in run("detect", "-", text=text).stderr
    assert run("detect", "-", "--group-by", "name", text=text).stdout.count("rose") == 2
    builds = "build,ms\n" + "".join(f"{n},{10 + 5 * (n > 30)}\n" for n in range(60, 0, -1))
    assert "rose 50%" in run("detect", "-", text=builds).stdout


def test_a_measurement_is_never_a_label_and_an_unused_column_is_named():
    rows = [f"{n * 3 % 7 + 90.5},{n % 3 + 50.5},{n}ms,{n % 5}" for n in range(30)]
    found = json.loads(
        run("detect", "-", "--json", text="\n".join(["build,epoch_time,took,n2", *rows])).stdout
    )
    assert [series["name"] for series in found["series"]] == ["build", "epoch_time", "n2"]
    assert "'took'" in found["notes"][0]
