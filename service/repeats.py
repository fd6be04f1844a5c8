"""Telling when a restless stream has only gone back to a recent level, or up the same stair."""

import struct

from detector import Change

_MEMORY = 1000  # points with no change, after which a stream's earlier levels are forgotten
_FREE = 2  # changes that are never repeats: one away, and one back
_MARGIN = 0.25  # of the range so far, or of the last move: more takes more changes for repeats
# The lowest and highest level, the last move, the count of changes, and the last one's index.
_RANGE = struct.Struct("<3d2q")


def note(stored: bytes, change: Change) -> tuple[bool, bytes]:
    """Whether a change is a repeat, and the stream's range after it."""
    before, after = change.before.level, change.after.level
    if before is None or after is None or change.kind == "spread":
        return False, stored
    if {before, after} == {0, 1}:  # each outage of a health check is news
        return False, stored
    low, high, move, count, last = _RANGE.unpack(stored) if stored else (0.0, 0.0, 0.0, 0, 0)
    if not count or change.index - last > _MEMORY:
        low, high, count = before, before, 0
    low, high = min(low, before), max(high, before)
    reach = _MARGIN * (high - low)
    same_stair = abs(after - before - move) < _MARGIN * abs(move)
    repeat = count >= _FREE and (low - reach <= after <= high + reach or same_stair)
    return repeat, _RANGE.pack(
        min(low, after), max(high, after), after - before, count + 1, change.index
    )
