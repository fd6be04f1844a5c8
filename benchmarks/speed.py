"""Speed through each interface, beside fast-bocpd's in one run: `make bench`."""

from functools import partial
from itertools import chain

import numpy as np

from benchmarks import calls, growth, service
from benchmarks.peers import new_bocpd
from benchmarks.timing import best_seconds, print_table
from detector import Detector, detect

POINTS = 1_000_000
PEER_POINTS = 100_000
GOALS = {"auto": 10, "gaussian": 50}


def largest_state(values: np.ndarray, times: np.ndarray | None, options: dict) -> int:
    """The most bytes that a detector saves at any of 500 places in a series."""
    detector, most = Detector(**options), 0
    for rows in np.array_split(np.arange(len(values)), 500):
        detector.update(values[rows], None if times is None else times[rows])
        most = max(most, len(detector.to_bytes()))
    return most


def model_rows(shifts: np.ndarray, noise: np.ndarray, peer_rate: float):
    rng = np.random.default_rng(1)
    times = 1.6e9 + np.arange(POINTS) * 60 + rng.random(POINTS)
    cycle = shifts + 20 * np.sin(times / 86_400 * 2 * np.pi)
    regimes = np.repeat(rng.uniform(0.05, 0.95, POINTS // 250), 250)
    cases = [
        ("auto", "noise", noise, None),
        ("auto", "shifts", shifts, None),
        ("auto", "shifts, daily cycle", cycle, times),
        ("gaussian", "noise", noise, None),
        ("gaussian", "shifts", shifts, None),
        ("linear", "shifts, timestamps", shifts, times),
        ("poisson", "shifts", rng.poisson(20 * regimes), None),
        ("bernoulli", "shifts", rng.binomial(1, regimes), None),
        ("categorical", "shifts, 5 levels", rng.binomial(4, regimes), None),
    ]
    for model, name, values, stamps in cases:
        options = {"model": model, "levels": range(5) if model == "categorical" else None}
        own = POINTS / best_seconds(partial(detect, values, stamps, **options))
        goal, state = GOALS.get(model, 20), largest_state(values, stamps, options)
        rates = f"{round(own, -4):,.0f}", f"{own / peer_rate:.1f} F", f"{goal} F"
        yield f"`{model}`, {name}", *rates, f"{state:,}"


def main() -> None:
    rng = np.random.default_rng(0)
    noise = rng.normal(size=POINTS)
    shifts = noise + np.repeat(rng.normal(size=POINTS // 250) * 4, 250)
    peer_rate = PEER_POINTS / best_seconds(lambda: new_bocpd().batch_update(shifts[:PEER_POINTS]))
    print(f"fast-bocpd (F): {peer_rate:,.0f} points a second")
    print_table(
        ("Model and data", "Points a second", "Ratio", "Goal", "Largest state, bytes"),
        model_rows(shifts, noise, peer_rate),
    )
    small = calls.python_rows(shifts), calls.command_rows(shifts, peer_rate), calls.first_run_row()
    print_table(("Work", "Measured", "Ratio", "Goal"), chain(*small, service.rows(peer_rate)))
    print_table(("Work", "Usual size", "ms", "At ten times, ms", "Ratio"), growth.rows())


if __name__ == "__main__":
    main()
