"""A detector's state as versioned bytes. The layout is described in docs/formats.md."""

import struct
import zlib

import numpy as np

from detector.compiling import Record
from detector.errors import StateError

VERSION = 1
_MAGIC = b"SWPD"
_HEADER = struct.Struct("<4sH")
_LENGTH = struct.Struct("<I")
_MAX_BYTES = 1 << 22  # far above any real state; bounds what a damaged one can inflate to


def pack(sections: list[bytes]) -> bytes:
    """Join sections under a header. zlib both shrinks them and adds a checksum."""
    body = b"".join(_LENGTH.pack(len(section)) + section for section in sections)
    return _HEADER.pack(_MAGIC, VERSION) + zlib.compress(body, 1)


def unpack(data: bytes) -> list[bytes]:
    """The sections that `pack` joined."""
    if len(data) < _HEADER.size or not data.startswith(_MAGIC):
        raise StateError("these bytes are not a detector's state")
    _, version = _HEADER.unpack_from(data)
    if version != VERSION:
        raise StateError(f"the state has format {version}, and this release reads {VERSION}")
    inflater = zlib.decompressobj()
    sections, offset = [], 0
    try:
        body = inflater.decompress(data[_HEADER.size :], _MAX_BYTES)
        while offset < len(body):
            start = offset + _LENGTH.size
            offset = start + _LENGTH.unpack_from(body, offset)[0]
            sections.append(body[start:offset])
    except (zlib.error, struct.error) as error:
        raise StateError(f"the state is damaged: {error}") from None
    if not inflater.eof or inflater.unused_data or offset != len(body):
        raise StateError("the state is damaged: it has the wrong length")
    return sections


def read_record(section: bytes, dtype: np.dtype[np.void]) -> Record:
    """A writable copy of one record."""
    if len(section) != dtype.itemsize:
        raise StateError("the state is inconsistent: a record has the wrong size")
    return np.frombuffer(bytearray(section), (np.record, dtype))[0]
