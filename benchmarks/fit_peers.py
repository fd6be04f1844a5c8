# /// script
# dependencies = ["pymc==5.28.5", "Rbeast==0.1.25", "prophet==1.6.0"]
# ///
"""The peers of the offline fits. PyMC needs an older numba, so they have their own environment.

Takes the folder of inputs that `benchmarks.fits` writes, and writes its results there.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pymc as pm
import Rbeast
from prophet import Prophet


def sampling_time(model):
    """Two chains of 1,000 draws after 1,000 of tuning, without the time that compiling takes."""
    found = pm.sample(model=model, chains=2, cores=2, random_seed=0, progressbar=False)
    return found.posterior.attrs["sampling_time"]


def coal(table):
    with pm.Model() as model:
        switch = pm.DiscreteUniform("switch", table["year"].min(), table["year"].max())
        early, late = pm.Exponential("early", 1.0), pm.Exponential("late", 1.0)
        rate = pm.math.switch(switch >= table["year"].to_numpy(), early, late)
        pm.Poisson("disasters", rate, observed=table["disasters"])
    return sampling_time(model)


def ordinal(table):
    x = table[["hispanic", "log_income", "female"]].to_numpy()
    with pm.Model() as model:
        ordered = pm.distributions.transforms.ordered
        cuts = pm.Normal("cuts", 0, 3, shape=2, transform=ordered, initval=[-1, 1])
        eta = (x - x.mean(axis=0)) @ pm.Normal("beta", 0, [2, 1, 2])
        pm.OrderedLogistic("y", eta, cuts, compute_p=False, observed=table["level"])
    return sampling_time(model)


def beast(values):
    """Its time, and the changes that it gives more than an even chance."""
    started = time.perf_counter()
    trend = Rbeast.beast(np.array(values, float), season="none", quiet=True, mcmc_seed=1).trend
    seconds = time.perf_counter() - started
    return seconds, [
        int(at) for at, p in zip(trend.cp.flat, trend.cpPr.flat, strict=True) if p > 0.5
    ]


def prophet(table):
    """Its time, and its error in logs on the days that are left out."""
    table = table.assign(ds=pd.to_datetime(table["date"]), y=np.log(table["births"]))
    started, model = time.perf_counter(), Prophet()
    model.add_country_holidays("US").fit(table[~table["out"]])
    errors = model.predict(table[["ds"]])["yhat"] - table["y"]
    return time.perf_counter() - started, float(np.sqrt(np.mean(errors[table["out"]] ** 2)))


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    series = json.loads((folder / "series.json").read_text())
    results = {
        "coal": coal(pd.read_csv(folder / "coal.csv")),
        "ordinal": ordinal(pd.read_csv(folder / "education.csv")),
        "prophet": min(prophet(pd.read_csv(folder / "births.csv")) for _ in range(3)),
        "beast": {name: beast(values) for name, values in series.items()},
    }
    (folder / "results.json").write_text(json.dumps(results))
