"""A job's input and outputs as stored bytes. docs/formats.md describes them."""

import json
from typing import Any, NamedTuple, Self

import cramjam
import msgpack
import numpy as np

from service.documents import Document


def squeeze(data: bytes) -> bytes:
    """Compress a file."""
    return bytes(cramjam.zstd.compress(data, level=1))


def restore(data: bytes) -> bytes:
    """The inverse of `squeeze`."""
    return bytes(cramjam.zstd.decompress(data))


class Request(NamedTuple):
    """What to fit. A column is a list, or an array of floats or of datetime64."""

    kind: str
    columns: dict[str, Any]
    options: Document

    def pack(self) -> bytes:
        """The stored form."""
        columns = {
            name: [own.dtype.str, own.tobytes()]
            if isinstance(own, np.ndarray)
            else json.dumps(own).encode()
            for name, own in self.columns.items()
        }
        return squeeze(msgpack.packb([self.kind, columns, json.dumps(self.options).encode()]))

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        """The inverse of `pack`."""
        kind, stored, options = msgpack.unpackb(restore(data))
        columns = {
            name: json.loads(own) if isinstance(own, bytes) else np.frombuffer(own[1], own[0])
            for name, own in stored.items()
        }
        return cls(kind, columns, json.loads(options))
