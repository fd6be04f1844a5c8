"""Speed through each interface, beside fast-bocpd's in one run: `make bench`."""

from functools import partial
from itertools import chain

import numpy as np

from benchmarks import calls, service
from benchmarks.peers import new_bocpd
from benchmarks.timing import best_seconds
from detector import Detector, detect

POINTS = 1_000_000
PEER_POINTS = 100_000


def largest_state(values: np.ndarray, times: np.ndarray | None, options: dict) -> int:
    """The most bytes that a detector saves at any of 500 places in a series."""
    detector, most = Detector(**options), 0
    for rows in np.array_split(np.arange(len(values)), 500):
        detector.update(values[rows], None if times is None else times[rows])
        most = max(most, len(detector.to_bytes()))
    return most


def main() -> None:
    rng = np.random.default_rng(0)
    noise = rng.normal(size=POINTS)
    shifts = noise + np.repeat(rng.normal(size=POINTS // 250) * 4, 250)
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
    peer_rate = PEER_POINTS / best_seconds(lambda: new_bocpd().batch_update(shifts[:PEER_POINTS]))
    print(f"fast-bocpd: {peer_rate:,.0f} points a second\n")
    print("| Model | Data | Points a second | Times fast-bocpd | Largest state, bytes |")
    print("|---|---|--:|--:|--:|")
    for model, name, values, stamps in cases:
        options = {"model": model, "levels": range(5) if model == "categorical" else None}
        own = POINTS / best_seconds(partial(detect, values, stamps, **options))
        state = largest_state(values, stamps, options)
        print(f"| `{model}` | {name} | {round(own, -4):,.0f} | {own / peer_rate:.0f} | {state:,} |")
    print("\n| Work | Measured | Ratio | Goal |\n|---|--:|--:|--:|")
    rows = calls.python_rows(shifts), calls.command_rows(shifts, peer_rate), service.rows(peer_rate)
    for row in chain(*rows):
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
