"""The detector's speed and state beside fast-bocpd's, in one run: `make bench`."""

import time
from collections.abc import Callable

import fast_bocpd
import numpy as np

from detector import Detector, detect

POINTS = 1_000_000
PEER_POINTS = 100_000


def rate(points: int, work: Callable[[], object]) -> float:
    """Points a second, in the best of five runs. The first run also pays for any compiling."""
    best = np.inf
    for _ in range(5):
        started = time.perf_counter()
        work()
        best = min(best, time.perf_counter() - started)
    return points / best


def peer() -> fast_bocpd.BOCPD:
    """fast-bocpd's Gaussian model at its default cap of 200 on the run length."""
    return fast_bocpd.BOCPD(fast_bocpd.GaussianNIG(0, 1, 1, 1), fast_bocpd.ConstantHazard(250))


def largest_state(values: np.ndarray, times: np.ndarray | None, model: str) -> int:
    """The most bytes that a detector saves at any of 500 places in a series."""
    detector, most = Detector(model=model), 0
    for rows in np.array_split(np.arange(len(values)), 500):
        detector.update(values[rows], None if times is None else times[rows])
        most = max(most, len(detector.to_bytes()))
    return most


def main() -> None:
    rng = np.random.default_rng(0)
    noise = rng.normal(size=POINTS)
    shifts = noise + np.repeat(rng.normal(size=POINTS // 250) * 4, 250)
    times = 1.6e9 + np.arange(POINTS) * 60 + rng.random(POINTS)
    cases = [
        ("gaussian", "noise", noise, None),
        ("gaussian", "shifts", shifts, None),
        ("gaussian", "shifts, timestamps", shifts, times),
    ]
    peer_rate = rate(PEER_POINTS, lambda: peer().batch_update(shifts[:PEER_POINTS]))
    print(f"fast-bocpd: {peer_rate:,.0f} points a second\n")
    print("| Model | Data | Points a second | Times fast-bocpd | Largest state, bytes |")
    print("|---|---|--:|--:|--:|")
    for model, name, values, stamps in cases:
        own = rate(POINTS, lambda m=model, v=values, t=stamps: detect(v, t, model=m))
        state = largest_state(values, stamps, model)
        print(f"| `{model}` | {name} | {round(own, -4):,.0f} | {own / peer_rate:.0f} | {state:,} |")


if __name__ == "__main__":
    main()
