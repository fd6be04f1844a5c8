"""The checks that every observation model must pass."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detector import Detector, detect
from detector.models import MODELS
from tests.servers import minutes

# For each model: its settings, and a draw of n points from regime 0 or regime 1.
SAMPLES = {
    "auto": ({}, lambda rng, regime, n: rng.normal(5 * regime, 1, n)),
    "gaussian": ({}, lambda rng, regime, n: rng.normal(5 * regime, 1, n)),
    "linear": ({}, lambda rng, regime, n: rng.normal(8 * regime, 1, n)),
    "poisson": ({}, lambda rng, regime, n: rng.poisson(3 + 12 * regime, n)),
    "bernoulli": ({}, lambda rng, regime, n: rng.random(n) < 0.05 + 0.85 * regime),
    "categorical": (
        {"levels": [0, 1, 2], "ordered": True},
        lambda rng, regime, n: rng.binomial(2, 0.1 + 0.8 * regime, n),
    ),
}

every_model = pytest.mark.parametrize("model", MODELS)


def sample(model, seed=0, length=150):
    options, draw = SAMPLES[model]
    rng = np.random.default_rng(seed)
    values = [*draw(rng, 0, length).tolist(), *draw(rng, 1, length).tolist()]
    return {"model": model, **options}, values


@every_model
def test_a_plain_change_is_found_once(model):
    options, values = sample(model)
    [change] = detect(values, **options).changes
    assert abs(change.index - 150) <= 3
    assert change.interval[0] <= change.index <= change.interval[1] <= change.detected_index
    assert change.direction == "up"
    assert change.size > 0


@every_model
@given(data=st.data())
def test_batching_saving_and_missing_values_alter_nothing(model, data):
    options, values = sample(model, data.draw(st.integers(0, 99)), length=60)
    options["lag"] = data.draw(st.sampled_from([0, 1, 7, 8, 100]))
    times = minutes(120)
    whole = detect(values, times, **options)
    for row in data.draw(st.lists(st.integers(0, 119), max_size=30)):
        values.insert(row, None)
        times.insert(row, times[row])
    present = np.flatnonzero([value is not None for value in values])
    cuts = sorted(data.draw(st.lists(st.integers(0, len(values)), max_size=8)))

    detector, scores, changes = Detector(**options), [], []
    for start, stop in zip([0, *cuts], [*cuts, len(values)], strict=True):
        step = detector.update(values[start:stop], times[start:stop])
        assert step.first_index == len(scores)
        scores += step.scores.tolist()
        changes += step.changes
        detector = Detector.from_bytes(detector.to_bytes())

    final = present[: 120 - options["lag"]]
    assert np.flatnonzero(~np.isnan(scores)).tolist() == final.tolist()
    assert np.array(scores)[final].tolist() == whole.scores[: len(final)].tolist()
    assert [c.index for c in changes] == [present[c.index] for c in whole.changes]


@every_model
@pytest.mark.parametrize("lag", [0, 7, 100])
def test_scores_are_probabilities_and_the_first_is_zero(model, lag):
    options, values = sample(model)
    scores = detect(values, lag=lag, **options).scores
    final = scores[: len(values) - lag]
    assert final[0] == 0
    assert ((final >= 0) & (final <= 1 + 1e-12)).all()
    assert np.isnan(scores[len(final) :]).all()
    assert final[145:156].max() > 2 * np.median(final)


@every_model
def test_the_run_length_posterior_covers_every_length_once(model):
    options, values = sample(model)
    detector = Detector(**options)
    detector.update(values)
    posterior = detector.run_length()
    assert posterior.probability.sum() == pytest.approx(1)
    assert posterior.shortest.tolist() == [0, *(posterior.longest[:-1] + 1)]
    assert posterior.longest[-1] == len(values) - 1
    assert abs(posterior.run_length[posterior.probability.argmax()] - 149) <= 3
    mean = posterior.probability @ posterior.run_length
    assert detector.expected_run_length == pytest.approx(mean, rel=0.05)


@every_model
def test_memory_is_bounded(model):
    options, values = sample(model, length=50_000)
    detector = Detector(**options)
    detector.update(values)
    assert len(detector.to_bytes()) <= 8192


@every_model
def test_the_forecast_follows_the_current_regime(model):
    options, values = sample(model)
    detector = Detector(**options)
    assert detector.forecast() is detector.regime() is None
    detector.update(values)
    recent = detector.encode(values[-150:])
    forecast = detector.forecast()
    assert abs(forecast.mean - recent.mean()) < recent.std() / 2
    assert forecast.interval[0] <= np.median(recent) <= forecast.interval[1]
    assert abs(detector.regime().level - recent.mean()) < recent.std() / 2
