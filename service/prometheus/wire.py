"""Remote write's two messages, with only the fields that are used, and their decoding."""

from collections.abc import Iterator
from typing import Any

import cramjam
from google.protobuf import descriptor_pb2, descriptor_pool, message, message_factory

from service.errors import BadRequestError, TooLargeError

V1, V2 = "prometheus.WriteRequest", "io.prometheus.write.v2.Request"
COUNTER, GAUGE, HISTOGRAM, _, SUMMARY = range(1, 6)  # the same in both

# For each message, its fields' names, numbers and types. A list is a repeated field.
_MESSAGES: dict[str, list[tuple[str, int, str | list[str]]]] = {
    "Label": [("name", 1, "string"), ("value", 2, "string")],
    "Sample": [("value", 1, "double"), ("timestamp", 2, "int64")],
    "Type": [("type", 1, "int32")],
    "Family": [("type", 1, "int32"), ("name", 2, "string")],
    # Labels stay as bytes, which identify a known series without being decoded.
    "Series1": [
        ("labels", 1, ["bytes"]),
        ("samples", 2, ["Sample"]),
        ("exemplars", 3, ["bytes"]),
        ("histograms", 4, ["bytes"]),
    ],
    "Series2": [
        ("labels_refs", 1, ["uint32"]),
        ("samples", 2, ["Sample"]),
        ("histograms", 3, ["bytes"]),
        ("exemplars", 4, ["bytes"]),
        ("metadata", 5, "Type"),
    ],
    "Request1": [("timeseries", 1, ["Series1"]), ("metadata", 3, ["Family"])],
    "Request2": [("symbols", 4, ["string"]), ("timeseries", 5, ["Series2"])],
}


def _classes() -> dict[str, Any]:
    file, field = (
        descriptor_pb2.FileDescriptorProto(name="w", syntax="proto3"),
        descriptor_pb2.FieldDescriptorProto,
    )
    for name, fields in _MESSAGES.items():
        described = file.message_type.add(name=name)
        for field_name, number, kind in fields:
            own = described.field.add(name=field_name, number=number, label=field.LABEL_OPTIONAL)
            if isinstance(kind, list):
                own.label, kind = field.LABEL_REPEATED, kind[0]
            if kind in _MESSAGES:
                own.type, own.type_name = field.TYPE_MESSAGE, f".{kind}"
            else:
                own.type = getattr(field, f"TYPE_{kind.upper()}")
    return message_factory.GetMessages([file], descriptor_pool.DescriptorPool())


CLASSES = _classes()


# One series of a request: its labels, in a form that `label_pairs` reads; a message that has
# `samples`, `histograms` and `exemplars`; and its metric's type, or 0 if that is not given.
Entry = tuple[tuple[Any, ...], Any, int]


class Request:
    """A body of either version."""

    def __init__(self, body: bytes, proto: str, most_bytes: int) -> None:
        self._first = proto == V1
        try:
            if cramjam.snappy.decompress_raw_len(body) > most_bytes:
                raise TooLargeError(f"the body inflates past its limit of {most_bytes:,} bytes")
            plain = bytes(cramjam.snappy.decompress_raw(body))
            self._message = CLASSES["Request1" if self._first else "Request2"].FromString(plain)
        except (cramjam.DecompressionError, message.DecodeError) as error:
            raise BadRequestError(
                f"the body is not {proto} in Snappy's block format: {error}"
            ) from None

    def __len__(self) -> int:
        return len(self._message.timeseries)

    def families(self) -> list[tuple[str, int]]:
        """Metric types by family name, which version 1 sends apart from the samples."""
        return [(own.name, own.type) for own in self._message.metadata] if self._first else []

    def __iter__(self) -> Iterator[Entry]:
        if self._first:
            for series in self._message.timeseries:
                yield tuple(series.labels[:]), series, 0
            return
        symbol = self._message.symbols[:].__getitem__
        for series in self._message.timeseries:
            try:
                key = tuple(map(symbol, series.labels_refs[:]))
            except IndexError:
                key = ()
            yield key, series, series.metadata.type


def label_pairs(key: tuple[Any, ...]) -> list[tuple[str, str]]:
    """A series' labels; none if they are malformed."""
    try:
        if key and isinstance(key[0], bytes):
            return [(own.name, own.value) for own in map(CLASSES["Label"].FromString, key)]
        return list(zip(key[::2], key[1::2], strict=True))
    except (message.DecodeError, ValueError):
        return []
