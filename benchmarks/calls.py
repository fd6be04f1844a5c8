"""Small calls in Python, and the command line as a whole process: part of `make bench`."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.peers import new_bocpd
from benchmarks.timing import best_seconds
from detector import Detector, detect
from tests.servers import COMMAND


def process_seconds(*words: object, runs: int = 5) -> float:
    return best_seconds(lambda: subprocess.run(words, check=True, capture_output=True), runs)


def first_run_row():
    """With nothing compiled yet."""
    with tempfile.TemporaryDirectory() as folder:
        words = ("env", f"NUMBA_CACHE_DIR={folder}", COMMAND, "detect", "examples/latency.csv")
        yield (
            "`switchpoint detect`, the first run",
            f"{process_seconds(*words, runs=1):.1f} s",
            "",
            "",
        )


def python_rows(values: np.ndarray):
    """The work, its figure, and that as a ratio with its goal."""
    few = values[:20_000].tolist()

    def one_by_one(make) -> float:
        return best_seconds(lambda: list(map(make().update, few)))

    own, peer = one_by_one(Detector), one_by_one(new_bocpd)
    rate, ratio = f"{len(few) / own:,.0f} a second", f"{peer / own:.2f} of fast-bocpd's"
    yield "`Detector.update`, one point a call", rate, ratio, "2"
    long = values[:200_000]
    own = best_seconds(lambda: list(map(detect, long.reshape(-1, 200))))
    ratio = f"{best_seconds(lambda: detect(long)) / own:.2f} of one long series'"
    yield "`detect`, 1,000 series of 200 points", f"{len(long) / own:,.0f} a second", ratio, "0.5"


def command_rows(values: np.ndarray, peer_rate: float):
    """A big file's baseline is pandas reading it, plus a quarter of fast-bocpd's time."""
    times = pd.date_range("2024-01-01", periods=len(values), freq="min")
    table = pd.DataFrame({"timestamp": times, "value": values.round(4)})
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "series.csv")
        read = f"import pandas; pandas.read_csv({str(path)!r}, parse_dates=[0])"
        for rows, code, more, goal in (
            (len(table), read, len(table) / peer_rate / 4, 1),
            (1000, "import numba, scipy.special", 0, 1.5),
        ):
            table[:rows].to_csv(path, index=False)
            own = process_seconds(COMMAND, "detect", path)
            ratio = own / (process_seconds(sys.executable, "-c", code) + more)
            work = f"`switchpoint detect`, {rows:,} rows"
            yield work, f"{own:.2f} s", f"{ratio:.2f} times the baseline", f"{goal} at most"
