"""Other online detectors at their defaults, each on values standardised by the first 100."""

import fast_bocpd
import numpy as np
from river import drift

LAG = 7


def _standardised(values):
    return (values - values[:100].mean()) / (values[:100].std() or 1.0)


def new_bocpd():
    """fast-bocpd's Gaussian model, at its default cap of 200 on the run length."""
    return fast_bocpd.BOCPD(fast_bocpd.GaussianNIG(0, 1, 1, 1), fast_bocpd.ConstantHazard(250))


def bocpd(values, times):
    """A change wherever the probability of a run length of 7 is above a half."""
    model = new_bocpd()
    scores = [model.update(value)[0][LAG] for value in _standardised(values).tolist()]
    return [(t - LAG, t) for t in np.flatnonzero(np.array(scores) > 0.5).tolist() if t > LAG]


def _drifts(model, values):
    for t, value in enumerate(_standardised(values).tolist()):
        model.update(value)
        if model.drift_detected:
            yield t


def page_hinkley(values, times):
    """It gives no onset, so a change is placed where it is declared."""
    return [(t, t) for t in _drifts(drift.PageHinkley(), values)]


def adwin(values, times):
    """A change is placed at the start of the window that it keeps."""
    model = drift.ADWIN()
    return [(t + 1 - int(model.width), t) for t in _drifts(model, values)]


PEERS = {"fast-bocpd": bocpd, "Page-Hinkley": page_hinkley, "ADWIN": adwin}
