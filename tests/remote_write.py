"""Remote write as a sender encodes it, written from the specifications with no protobuf library."""

import struct

import cramjam

V2 = "application/x-protobuf;proto=io.prometheus.write.v2.Request"
STALE = struct.unpack("<d", struct.pack("<Q", 0x7FF0000000000002))[0]
COUNTER, GAUGE, HISTOGRAM = 1, 2, 3


def varint(number):
    number, found = number % 2**64, b""
    while number > 127:
        number, found = number >> 7, found + bytes([number & 127 | 128])
    return found + bytes([number])


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    value = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(value)) + value


def _samples(times, values):
    pairs = zip(times, values, strict=True)
    return b"".join(
        field(2, b"\x09" + struct.pack("<d", v) + field(2, round(t * 1000))) for t, v in pairs
    )


def version_1(*series, metadata=(), extra=b""):
    """Each series is its labels, times and values."""
    body = b"".join(field(3, field(1, kind) + field(2, name)) for name, kind in metadata)
    for labels, times, values in series:
        pairs = b"".join(field(1, field(1, k) + field(2, v)) for k, v in sorted(labels.items()))
        body += field(1, pairs + _samples(times, values) + extra)
    return body


def version_2(*series, kind=0, extra=b""):
    symbols, body = {"": 0}, b""
    for labels, times, values in series:
        texts = [text for pair in sorted(labels.items()) for text in pair]
        refs = b"".join(varint(symbols.setdefault(text, len(symbols))) for text in texts)
        body += field(
            5, field(1, refs) + _samples(times, values) + field(5, field(1, kind)) + extra
        )
    return b"".join(field(4, text) for text in symbols) + body


def send(server, body, content_type="application/x-protobuf", **headers):
    headers = {"Content-Type": content_type, "Content-Encoding": "snappy"} | headers
    packed = bytes(cramjam.snappy.compress_raw(body))
    return server.http.post("/api/v1/write", content=packed, headers=headers)
