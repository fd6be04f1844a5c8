"""A detector's state as versioned bytes. The layout is described in docs/formats.md."""

import struct
import zlib
from typing import NamedTuple, Self

import numpy as np

from detector.compiling import Floats, Record
from detector.errors import StateError
from detector.hypotheses import COUNT, FIRST, RUN, START, TIME, WEIGHT
from detector.models import model_for
from detector.series import are_times
from detector.settings import Settings

VERSION = 1
_MAGIC = b"SWPD"
_HEADER = struct.Struct("<4sH")
_LENGTH = struct.Struct("<I")
_PROGRESS = struct.Struct("<qqd???")
_MAX_BYTES = 1 << 22  # far above any real state; bounds what a damaged one can inflate to


class Progress(NamedTuple):
    """How far a detector has come."""

    points: int
    scored: int
    newest: float
    timed: bool
    by_index: bool
    warm: bool


class Saved(NamedTuple):
    """The parts of a state. `floats` is the hypotheses in use, or else the warm-up's points."""

    settings: Settings
    progress: Progress
    run: Record
    memory: Record
    floats: Floats

    def pack(self) -> bytes:
        """The bytes."""
        settings = self.settings.model_dump_json(exclude_none=True).encode()
        arrays = (self.run, self.memory, self.floats)
        return pack([settings, _PROGRESS.pack(*self.progress), *(a.tobytes() for a in arrays)])

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        """The inverse of `pack`."""
        sections = unpack(data)
        try:
            text, progress, run, memory, floats = sections
            settings = Settings.model_validate_json(text)
            records = (_record(run, RUN), _record(memory, model_for(settings).memory))
            return cls(
                settings, Progress(*_PROGRESS.unpack(progress)), *records, np.frombuffer(floats)
            )
        except (ValueError, struct.error) as error:
            raise StateError(f"the state is inconsistent: {error}") from None

    def check(self, fresh: Record, shape: tuple[int, ...]) -> None:
        """Hold it to a new detector's run and table. Kernels check no bounds, so this must."""
        run, progress, model = self.run, self.progress, model_for(self.settings)
        size, fixed = run["size"], ("before", "lag", "young", "hazard")
        sound = all(run[name] == fresh[name] for name in fixed) and 0 <= progress.points < 2**53
        sound = sound and model.is_sound(self.memory, progress.points, progress.warm)
        if not sound or len(self.floats) % (shape[0] if progress.warm else 3):
            raise StateError("the state is inconsistent: its parts do not agree")
        if progress.warm:
            table = self.floats.reshape(shape[0], len(self.floats) // shape[0])
            indexes, times, pending = table[START], table[TIME], min(run["lag"], size)
            sound = 0 <= run["leader"] < size == table.shape[1] <= shape[1]
            sound = sound and run["count"] == progress.points and _is_posterior(table)
        else:
            indexes, times, values = self.floats.reshape(-1, 3).T
            pending = len(indexes)
            sound = size == run["leader"] == 0 and pending < max(model.warmup, 1)
            sound = sound and bool(np.isfinite(values).all())
        sound = sound and bool((np.diff(indexes, prepend=-1, append=progress.points) >= 1).all())
        sound = sound and progress.scored == (indexes[-pending] if pending else progress.points)
        if not (sound and (are_times(times).all() or not progress.timed)):
            raise StateError("the state is inconsistent: its hypotheses do not fit its counts")


def _record(section: bytes, dtype: np.dtype[np.void]) -> Record:
    if len(section) != dtype.itemsize:
        raise ValueError("a record has the wrong size")
    return np.frombuffer(bytearray(section), dtype)[0]


def _is_posterior(table: Floats) -> bool:
    weights = table[WEIGHT]
    finite = np.isfinite(table[:TIME]).all() and np.isfinite(table[COUNT:]).all()
    placed = ((table[FIRST] >= 0) & (table[FIRST] <= table[START]) & (table[COUNT] >= 1)).all()
    return bool(
        finite
        and placed
        and 0 < weights.min() <= weights.max() < 2
        and abs(weights.sum() - 1) < 1e-6
    )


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
