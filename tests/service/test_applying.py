import math

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from detector import Detector
from service.config import Config
from service.ingest import applying, columns
from service.ingest.live import LiveStream
from service.ingest.parts import Options, Outcome, Part
from service.ingest.samples import Reading
from service.store.head import Head
from service.store.rows import Tail
from service.stream_config import StreamConfig
from tests.servers import START, step

NOW = START + 1e6
SETTINGS = [{}, {"lag": 0}, {"model": "linear"}, {"model": "poisson"}, {"timezone": "Asia/Tokyo"}]


def stored(edit):
    return edit.version, edit.head, edit.entry, edit.meter, edit.commands


def told(result):
    if not isinstance(result, Outcome):
        return repr(result)
    rows = result.rows and (result.rows.first, result.rows.cells.tobytes())
    return result.receipt.accepted, result.receipt.duplicates, result.changes, result.skipped, rows


@settings(max_examples=60)
@given(
    st.sampled_from(SETTINGS),
    st.sampled_from(["timed", "by index", "gauge", "counter"]),
    st.booleans(),
    st.integers(0, 2**32),
)
def test_lone_points_are_stored_and_answered_just_as_arrays_are(chosen, kind, scores, seed):
    assume((kind, chosen.get("model")) != ("counter", "poisson"))  # rates are not counts
    rng, config = np.random.default_rng(seed), StreamConfig(**chosen)
    values = np.round(np.array(step(seed, (20, 40), 150)))
    values = values.cumsum() if kind == "counter" else values
    values[rng.random(300) < 0.01] = math.nan
    # Now and then a point is a tie, late, or too far ahead.
    times = START + 60.0 * np.arange(300) + rng.choice([0] * 60 + [-60, -90, 1e7], 300)
    reading = Reading(kind == "counter") if kind in ("gauge", "counter") else None
    pair = [LiveStream("s", config, Head(1), Detector(config.settings), Tail(0)) for _ in "ab"]
    for value, time in zip(values.tolist(), times.tolist(), strict=True):
        point = (value, None if kind == "by index" else time)
        parts = [
            Part("s", None, None, [0], Options(scores=scores), None, point, reading) for _ in "ab"
        ]
        parts[1].as_columns()
        quick, plain = (applying.apply(*own, NOW) for own in zip(pair, zip(parts), strict=True))
        assert stored(quick) == stored(plain)
        assert told(parts[0].result) == told(parts[1].result)
    assert pair[0].detector.to_bytes() == pair[1].detector.to_bytes()
    assert pair[0].head.count > 250


def test_a_steady_stream_takes_a_lone_point_without_arrays():
    stream = LiveStream.new("s", StreamConfig())
    for values in (step(), [5.0]):
        [part] = columns.many_streams(["s"] * len(values), values, None, None, Options(), Config())
        applying.apply(stream, [part], NOW)
    assert (part.values, stream.head.count) == (None, 201)


@pytest.mark.parametrize(
    "timestamp", [None, START, START + 0.1234565, "2023-11-14T22:13:20.5+01:00", "2023-11-14 22:13"]
)
def test_a_timestamp_is_read_alike_alone_and_in_a_column(timestamp):
    def first(names):
        stamps = timestamp and [timestamp] * len(names)
        part = columns.many_streams(names, [3] * len(names), stamps, None, Options(), Config())[0]
        part.as_columns()
        times = part.times and (part.times.seconds[0], part.times.local is None)
        return part.values[0], times

    assert first(["a"]) == first(["a", "b"]) == first(["a", "a"])
