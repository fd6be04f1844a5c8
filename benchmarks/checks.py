"""The checks of detection quality, for any method.

A method takes values, and timestamps or None, and returns its changes as pairs of the index where
each began and the index where it was declared.
"""

import json
from pathlib import Path

import numpy as np

from benchmarks import scoring, simulated
from detector import detect
from detector.fits import fit
from service.files.series import FileOptions, read_observations
from service.times import parse_times

DAY = 86_400


def switchpoint(values, times, **options):
    """Our own method."""
    return [(c.index, c.detected_index) for c in detect(values, times, **options).changes]


def offline(values, times):
    """Our `changepoints` fit, which declares everything at the end."""
    found = fit("changepoints", {"y": values}, draws=400).result["changes"]
    return [(change["index"], len(values)) for change in found]


def _read(path: Path):
    series = read_observations(path.read_bytes(), FileOptions())
    return np.array(series.values), series.times.seconds


def metrics(method, data: Path):
    """The plain shifts that were placed within 10 points and declared within 30, and the counts."""
    plain = json.loads((data / "metrics/plain_shifts.json").read_text())
    found, counts = 0, []
    for path in sorted(data.glob("metrics/*.csv")):
        changes = method(*_read(path))
        counts.append(len(changes))
        for shift in plain.get(path.stem, []):
            found += any(abs(at - shift) <= 10 and when - shift <= 30 for at, when in changes)
    return found, counts


def seasonal(method, data: Path):
    """For each series once its cycle is learnt: the changes in each window, and those outside."""
    results = {}
    for name, windows in json.loads((data / "seasonal/windows.json").read_text()).items():
        values, times = _read(data / f"seasonal/{name}.csv")
        learnt = times[0] + (21 if name == "nyc_taxi" else 3) * DAY
        onsets = [times[at] for at, _ in method(values, times) if times[at] > learnt]
        spans = [parse_times(window).seconds for window in windows]
        inside = [sum(bool(start <= onset <= end) for onset in onsets) for start, end in spans]
        results[name] = inside, len(onsets) - sum(inside)
    return results


def tcpd(method, data: Path):
    """Mean F1 and covering."""
    scores = []
    for name, marks in json.loads((data / "tcpd/annotations.json").read_text()).items():
        series = json.loads((data / f"tcpd/{name}.json").read_text())["series"][0]["raw"]
        found = [at for at, _ in method(np.array(series, float), None)]
        annotations = list(marks.values())
        scores.append(
            (scoring.f1(annotations, found), scoring.covering(annotations, found, len(series)))
        )
    return np.mean(scores, axis=0)


def false_changes(method, kind, series=20, points=10_000):
    """Changes in 10,000 points of noise that has none."""
    draws = (simulated.quiet(kind, np.random.default_rng([1, s]), points)[0] for s in range(series))
    return sum(len(method(values, None)) for values in draws) * 10_000 / (series * points)


def steps(method, kind, series=10, points=10_000):
    """Recall, precision and the delays, counting a step when it is placed within 10 points."""
    real = reported = 0
    delays = []
    for seed in range(series):
        values, places = simulated.stepped(kind, np.random.default_rng([2, seed]), points)
        changes = dict(method(values, None))
        real, reported = real + len(places), reported + len(changes)
        delays += [changes[at] - place for place, at in scoring.matches(places, changes, 10)]
    return len(delays) / real, len(delays) / max(reported, 1), delays
