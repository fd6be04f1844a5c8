"""Detection quality beside the peers, in one run: `make quality DATA=folder`."""

import sys
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import checks
from benchmarks.peers import PEERS
from benchmarks.simulated import NOISES

METHODS = {
    "`auto`": checks.switchpoint,
    "`gaussian`": partial(checks.switchpoint, model="gaussian"),
    **PEERS,
}


def measure(method, data: Path) -> dict[str, str]:
    """One column of the table."""
    found, counts = checks.metrics(method, data)
    cycles = checks.seasonal(method, data)
    (jump,), around_jump = cycles.pop("art_daily_jumpsup")
    taxi, around_taxi = cycles.pop("nyc_taxi")
    f1, covering = checks.tcpd(method, data)
    recall, precision, delays = zip(*(checks.steps(method, kind) for kind in NOISES), strict=True)
    return {
        "Cloud metrics: plain shifts found, of 7": f"{found}",
        "Cloud metrics: changes in all (most on one)": f"{sum(counts)} ({max(counts)})",
        "Daily cycles with no anomaly: changes": str(sum(count for _, count in cycles.values())),
        "Daily cycle with a jump: changes inside / outside": f"{jump} / {around_jump}",
        "Taxi: windows hit, of 5 / changes outside": f"{np.count_nonzero(taxi)} / {around_taxi}",
        "TCPD: F1 / covering": f"{f1:.3f} / {covering:.3f}",
        "Steps: recall / precision": f"{np.mean(recall):.3f} / {np.mean(precision):.3f}",
        "Steps: median delay, in points": f"{np.median(np.concatenate(delays)):.0f}",
    } | {
        f"False changes in 10,000: {kind}": f"{checks.false_changes(method, kind):.2f}"
        for kind in NOISES
    }


def main() -> None:
    columns = [measure(method, Path(sys.argv[1])) for method in METHODS.values()]
    print("| | " + " | ".join(METHODS) + " |\n|---|" + "--:|" * len(METHODS))
    for row in columns[0]:
        print(f"| {row} | " + " | ".join(column[row] for column in columns) + " |")


if __name__ == "__main__":
    main()
