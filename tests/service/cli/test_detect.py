import json
import subprocess

import pytest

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
    [(["--lag", 500], "lag"), (["--value", "x"], "no column 'x'"), (["--prior", "{"], "not JSON")],
)
def test_a_mistake_gets_one_line(file, flags, cause):
    done = run("detect", file, *flags)
    assert (done.returncode, done.stderr.count("\n"), cause in done.stderr) == (2, 1, True)
