"""A stream as a file. docs/formats.md describes it."""

import hashlib
import math
import struct
import time
import zlib
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
import orjson
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from detector import Detector, DetectorError, explain
from service.errors import InvalidError, TooLargeError
from service.ingest.ordering import MAX_SECONDS_AHEAD
from service.store.edits import CHANGES_KEPT
from service.store.head import RESETS_KEPT
from service.store.rows import COLUMNS, OUTLIER, SCORE, TIME, UPDATED_AT, VALUE, Rows
from service.stream_config import StreamConfig, check_name
from service.times import EARLIEST, LATEST

VERSION = 1
MAX_CONTENT = 128 << 20  # bytes, once inflated: three times the largest retention's rows
_MAGIC = b"SWPS"
_HEADER = struct.Struct("<4sH32s")
_LENGTHS = struct.Struct("<4I")
_LONGEST_WAIT = 10_000_000  # rows that may be pending, behind a run of missing values

Index = Annotated[int, Field(ge=0, lt=2**53)]
Moment = Annotated[float, Field(ge=EARLIEST, le=LATEST)]


class About(BaseModel):
    """The part that is JSON. The counters are those of the stream's head."""

    model_config = ConfigDict(extra="forbid")

    stream: Annotated[str, AfterValidator(check_name)]
    config: StreamConfig
    taken_at: Moment
    created_at: Moment
    first_index: Index
    scored: Index
    changes: Index
    resets: tuple[Index, ...] = Field(max_length=RESETS_KEPT)
    announced: int = Field(ge=-1, lt=2**53)
    quiet_until: int = Field(ge=-1, lt=2**53)
    by_index: bool
    last_change: Moment | None


class _Change(BaseModel):
    """What the service itself reads of a stored change."""

    id: str
    stream: str
    summary: str
    index: Index


@dataclass
class Snapshot:
    """All of a stream. `changes` are the last of them, as JSON."""

    about: About
    detector: Detector
    rows: Rows
    changes: list[bytes]

    def pack(self) -> bytes:
        """The file."""
        sections = [
            self.about.model_dump_json().encode(),
            self.detector.to_bytes(),
            self.rows.cells.tobytes("F"),
            b"\n".join(self.changes),
        ]
        content = _LENGTHS.pack(*map(len, sections)) + b"".join(sections)
        if len(content) > MAX_CONTENT:
            raise TooLargeError(f"a snapshot may hold {MAX_CONTENT:,} bytes at most")
        body = zlib.compress(content, 1)
        return _HEADER.pack(_MAGIC, VERSION, hashlib.sha256(body).digest()) + body

    @classmethod
    def unpack(cls, file: bytes) -> Self:
        """Read and check a file. No compiled code is run."""
        text, state, cells, lines = _sections(file)
        try:
            about = About.model_validate_json(text, strict=True)
            changes = lines.split(b"\n", CHANGES_KEPT) if lines else []
            for change in changes:
                _Change.model_validate_json(change, strict=True)
                orjson.loads(change)  # pydantic lets NaN through, and replies must be real JSON
            rows = Rows(about.first_index, np.frombuffer(cells).reshape(COLUMNS, -1).T.copy())
            snapshot = cls(about, Detector.from_bytes(state), rows, changes)
            snapshot._check()
        except ValidationError as error:
            raise InvalidError(f"the snapshot is inconsistent: {explain(error)}") from None
        except (DetectorError, ValueError, IndexError, OverflowError) as error:
            raise InvalidError(f"the snapshot is inconsistent: {error}") from None
        return snapshot

    def _check(self) -> None:
        about, detector, rows = self.about, self.detector, self.rows
        times, values, final = (
            rows.cells[:, TIME],
            rows.cells[:, VALUE],
            rows.between(0, about.scored),
        )
        marked, chances = final.cells[:, UPDATED_AT], final.cells[:, [SCORE, OUTLIER]]
        with np.errstate(all="ignore"):
            same_values = np.array_equal(detector.encode(detector.decode(values)), values, True)
            faults = {
                "its detector has other settings": detector.settings != about.config.settings,
                "its rows and its detector end apart": rows.stop != detector.count,
                "its rows are missing": bool(detector.count) != bool(len(times)),
                "its counters disagree": not (
                    rows.stop - _LONGEST_WAIT <= detector.scored <= about.scored <= rows.stop
                    and max(about.resets, default=0) <= rows.stop
                    and len(self.changes) <= about.changes
                ),
                "its timestamps are out of order": not (
                    np.diff(times, prepend=EARLIEST) >= 0
                ).all(),
                "its timestamps are in the future": (times > time.time() + MAX_SECONDS_AHEAD).any(),
                "its values do not fit its model": not same_values,
                "its scores are out of range": (np.abs(chances - 0.5) > 0.501).any()
                or not (np.abs(marked) < LATEST).all(),
                "its detector has no forecast": not _can_forecast(detector),
            }
        if fault := next((text for text, found in faults.items() if found), None):
            raise ValueError(fault)


def _can_forecast(detector: Detector) -> bool:
    detector.regime()
    forecast = detector.forecast()
    return forecast is None or math.isfinite(forecast.mean or 0)


def _sections(file: bytes) -> list[bytes]:
    if len(file) < _HEADER.size or not file.startswith(_MAGIC):
        raise InvalidError("this is not a snapshot file")
    _, version, checksum = _HEADER.unpack_from(file)
    if version != VERSION:
        raise InvalidError(f"the snapshot has format {version}, and this release reads {VERSION}")
    body = memoryview(file)[_HEADER.size :]
    if hashlib.sha256(body).digest() != checksum:
        raise InvalidError("the snapshot is damaged: its checksum does not match")
    inflater = zlib.decompressobj()
    try:
        lengths = _LENGTHS.unpack(inflater.decompress(body, _LENGTHS.size))
        if sum(lengths) > MAX_CONTENT:
            raise TooLargeError(f"a snapshot may hold {MAX_CONTENT:,} bytes at most")
        sections = [inflater.decompress(inflater.unconsumed_tail, n) if n else b"" for n in lengths]
        extra = inflater.decompress(inflater.unconsumed_tail, 1)
    except (zlib.error, struct.error) as error:
        raise InvalidError(f"the snapshot is damaged: {error}") from None
    if extra or not inflater.eof or tuple(map(len, sections)) != lengths:
        raise InvalidError("the snapshot is damaged: its sections have the wrong lengths")
    return sections
