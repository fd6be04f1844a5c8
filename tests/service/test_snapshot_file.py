import hashlib
import os
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from detector import state
from service import snapshot_file, snapshots, streams
from service.documents import to_json
from service.errors import InvalidError, TooLargeError
from service.ingest import applying
from service.ingest.parts import Options, Part
from service.snapshot_file import Snapshot
from tests.formats import SAMPLES

FILES = [path.read_bytes() for path in sorted(SAMPLES.glob("snapshot-1-*"))]


def sealed(content):
    body = zlib.compress(content, 1)
    return b"SWPS\x01\x00" + hashlib.sha256(body).digest() + body


def joined(sections):
    return sealed(struct.pack("<4I", *map(len, sections)) + b"".join(sections))


def altered(data, section):
    place = data.draw(st.integers(0, len(section)))
    doubles = st.floats().map(lambda number: struct.pack("<d", number))
    patch = data.draw(st.binary(min_size=1, max_size=8) | doubles)
    place -= place % 8 if len(patch) == 8 else 0
    return section[:place] + patch + section[place + len(patch) :]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", 600)))
@given(st.sampled_from(range(len(FILES))), st.integers(0, 7), st.data())
def test_a_file_altered_under_a_good_checksum_is_refused_or_works(which, target, data):
    sections = snapshot_file._sections(FILES[which])
    if target < 4:
        sections[target] = altered(data, sections[target])
    else:
        parts = state.unpack(sections[1])
        parts[target - 3] = altered(data, parts[target - 3])
        sections[1] = state.pack(parts)
    try:
        snapshot = Snapshot.unpack(joined(sections))
    except InvalidError as error:
        assert "inconsistent" in str(error)  # noqa: PT017
        return
    stream, _ = snapshots._rebuild("fork", snapshot, None)
    part = Part("fork", np.repeat([0.0, 1.0], 150), None, range(300), Options(scores=True))
    applying.apply(stream, [part], 1.8e9)
    assert part.result.receipt.accepted == 300
    assert to_json(streams.describe(stream))


def test_a_file_that_would_inflate_past_the_limit_is_refused_unread():
    with pytest.raises(TooLargeError):
        Snapshot.unpack(sealed(struct.pack("<4I", 0, 0, 2**31, 0) + bytes(1000)))


def test_rows_that_do_not_fit_the_detector_are_refused():
    text, detector, cells, changes = snapshot_file._sections(FILES[0])
    with pytest.raises(InvalidError, match="end apart"):
        Snapshot.unpack(joined([text, detector, cells[:-40], changes]))
