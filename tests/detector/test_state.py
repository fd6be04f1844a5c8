import contextlib

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from detector import Detector, StateError, state
from detector.models import MODELS
from tests.detector.test_every_model import sample
from tests.servers import minutes


def saved(points=150, model="auto"):
    options, values = sample(model, length=100)
    detector = Detector(**options)
    detector.update(values[:points], minutes(points))
    return detector.to_bytes()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "not a detector's state"),
        (lambda data: data[:4] + b"\x63\x00" + data[6:], "format 99"),
        (lambda data: data[:-5], "damaged"),
        (lambda data: data + b"\0", "damaged"),
        (lambda data: data[:100] + bytes([data[100] ^ 1]) + data[101:], "damaged"),
        (lambda data: state.pack(state.unpack(data)[:-1]), "inconsistent"),
    ],
)
def test_damaged_state_is_refused(damage, message):
    with pytest.raises(StateError, match=message):
        Detector.from_bytes(damage(saved()))


@settings(max_examples=500)
@given(st.sampled_from([10, 105, 150]), st.sampled_from(sorted(MODELS)), st.data())
def test_state_altered_under_a_good_checksum_is_refused_or_runs(points, model, data):
    sections = [bytearray(section) for section in state.unpack(saved(points, model))]
    section = data.draw(st.sampled_from(sections))
    place = data.draw(st.integers(0, len(section) - 1))
    patch = data.draw(st.binary(min_size=1, max_size=8))
    section[place : place + len(patch)] = patch
    with contextlib.suppress(StateError):
        detector = Detector.from_bytes(state.pack([bytes(part) for part in sections]))
        count = detector.count
        assume(count - detector.scored < 10**6)  # or it is sound, behind a vast run of missing rows
        detector.update_encoded(np.repeat([0.0, 1.0], 100), np.array(minutes(200, 150), float))
        assert detector.count == count + 200
