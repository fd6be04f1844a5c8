import contextlib

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from detector import Detector, StateError, state
from tests.servers import minutes, step


def saved(points=150):
    detector = Detector()
    detector.update(step()[:points], minutes(points))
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
@given(st.sampled_from([10, 150]), st.data())
def test_state_altered_under_a_good_checksum_is_refused_or_runs(points, data):
    sections = [bytearray(section) for section in state.unpack(saved(points))]
    section = data.draw(st.sampled_from(sections))
    place = data.draw(st.integers(0, len(section) - 1))
    patch = data.draw(st.binary(min_size=1, max_size=8))
    section[place : place + len(patch)] = patch
    with contextlib.suppress(StateError):
        detector = Detector.from_bytes(state.pack([bytes(part) for part in sections]))
        count = detector.count
        assume(count - detector.scored < 10**6)  # or it is sound, behind a vast run of missing rows
        detector.update_encoded(detector.encode(step()), detector.encode(minutes(200, 150)))
        assert detector.count == count + 200
