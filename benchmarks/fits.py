"""The offline fits beside their peers, in one run: `make bench-fits DATA=folder`."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import checks
from benchmarks.fit_data import EDUCATION, FULL_MODEL, births, education
from benchmarks.timing import best_seconds
from detector.fits import fit


def timed(kind, data, **options):
    """The best time of three, and the result."""
    results = []
    best = best_seconds(lambda: results.append(fit(kind, data, **options).result), runs=3)
    return best, results[-1]


def stepped(rows, segments):
    rng = np.random.default_rng(0)
    return rng.normal(np.repeat(rng.normal(size=segments) * 4, rows // segments))


def run_peers(data: Path, days: pd.DataFrame, series: dict) -> dict:
    with tempfile.TemporaryDirectory() as name:
        folder, people = Path(name), education(data).dropna()
        pd.read_csv(data / "coal.csv").to_csv(folder / "coal.csv")
        people.assign(level=people["education"].map(EDUCATION["levels"].index)).to_csv(
            folder / "education.csv"
        )
        days.to_csv(folder / "births.csv")
        (folder / "series.json").write_text(json.dumps(series))
        script = Path(__file__).with_name("fit_peers.py")
        command = [os.environ["UV"], "run", "--quiet", "--script", script, folder]
        subprocess.run(command, check=True, stdout=sys.stderr)
        return json.loads((folder / "results.json").read_text())


def main() -> None:
    data, days = Path(sys.argv[1]), births(Path(sys.argv[1]), "SSA")
    days["out"] = np.random.default_rng(0).random(len(days)) < 0.1
    short = {
        path.stem: json.loads(path.read_text())["series"][0]["raw"]
        for path in data.glob("tcpd/*.json")
        if path.stem != "annotations"
    }
    long = {f"{n - 1} changes": stepped(100_000, n).tolist() for n in (10, 400)}
    peers = run_peers(data, days, short | long)

    def row(work, own, peer, theirs):
        print(f"| {work} | {own:.3g} | {peer} | {theirs:.3g} | {theirs / own:.3g} |")

    print("| Fit | Seconds | Peer | Its seconds | Times as fast |\n|---|--:|---|--:|--:|")
    coal = {"x": "year", "count": 1, "priors": {"rate": 1}}
    seconds, _ = timed("changepoints", pd.read_csv(data / "coal.csv"), **coal)
    row("`changepoints`, coal", seconds, "PyMC", peers["coal"])
    for name, values in long.items():
        seconds, _ = timed("changepoints", {"y": np.array(values)})
        row(f"`changepoints`, 100,000 rows, {name}", seconds, "Rbeast", peers["beast"][name][0])
    seconds, result = timed("ordinal", education(data), **FULL_MODEL)
    work = f"`ordinal`, education, {result['diagnostics']['ess']:,.0f} effective draws"
    row(work, seconds, "PyMC", peers["ordinal"])
    gappy = days.assign(births=days["births"].mask(days["out"]))
    seconds, result = timed("decomposition", gappy, x="date", y="births", country="US")
    row("`decomposition`, births", seconds, "Prophet", peers["prophet"][0])

    errors = np.log([own["mean"] for own in result["imputed"]] / days["births"][days["out"]])
    error = np.sqrt(np.mean(errors**2))
    print(f"\nError on days left out: {error:.4f}; Prophet, {peers['prophet'][1]:.4f}")
    by_start = {
        tuple(short[name][:9]): found
        for name, (_, found) in peers["beast"].items()
        if name in short
    }
    beast = checks.tcpd(lambda values, _: [(at, at) for at in by_start[tuple(values[:9])]], data)
    own = checks.tcpd(checks.offline, data)
    print(f"TCPD F1 and covering: {own.round(3)}; Rbeast, {beast.round(3)}")
    for segments in (10, 4000):
        seconds, _ = timed("changepoints", {"y": stepped(1_000_000, segments)})
        print(f"A million rows with {segments - 1:,} changes: {seconds:.2g} seconds")


if __name__ == "__main__":
    main()
