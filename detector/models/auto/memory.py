"""All that `auto` keeps for a stream besides its hypotheses.

A *place* counts the points that were not missing, from 0. Values are in the stream's own units.
"""

import numpy as np

from detector.compiling import Record
from detector.decision import HIGH, INDEX, LOW, PLACE, TIMESTAMP
from detector.models import continuous
from detector.series import are_times

RECENT = 256  # points that are kept, a power of two
LONGEST = RECENT // 2  # the longest window
SCALES = 8  # habits are kept for windows of 1, 2, 4, ... LONGEST points
MOVES = 6  # the largest moves kept at each scale
SUSPECTS = 6  # proposals that can await a verdict at once
DAY_BINS = 288  # five minutes each
BINS = 8 * DAY_BINS  # a day's, then a week's

MEMORY = np.dtype(
    [
        *continuous.UNITS,
        ("spacing", "f8"),  # the usual seconds between points; 1 with no timestamps
        ("at", "f8"),  # the newest point's time
        ("seen", "i8"),  # the next point's place
        ("recent", "f8", RECENT),  # the latest values, less the baseline
        # segments.py
        ("noise", "f8"),  # the usual size of a step that is not zero, as an sd
        ("busy", "f8"),  # the share of recent steps that were not zero
        ("drift", "f8"),  # the leading hypothesis's slope, shrunk by its doubt
        ("products", "f8"),  # of successive residuals
        ("squares", "f8"),
        ("surprise", "f4", LONGEST),  # each recent point's outlier probability on arrival
        # habits.py: for level and for spread, at each scale
        ("samples", "f8", (2, SCALES)),
        ("typical", "f8", (2, SCALES)),
        ("largest", "f4", (2, SCALES, MOVES)),
        ("largest_at", "i8", (2, SCALES, MOVES)),
        ("horizon", "f8"),  # points after which a large move counts half
        ("habits_at", "i8"),  # where learning began
        ("lasting_at", "i8"),  # no window reaches back past this place
        # verdicts.py
        ("suspects", "f8", (SUSPECTS, PLACE)),
        ("suspect_at", "i8", SUSPECTS),  # the onset's place; 0 for a free slot
        ("suspect_due", "i8", SUSPECTS),
        ("suspect_bar", "f4", (SUSPECTS, 3, SCALES)),
        ("regime_at", "i8"),  # where the announced regime began
        ("last_shift", "f8"),  # the move that began it, unless that undid the one before
        ("last_move", "f8"),  # the same, in any case
        ("old_spread", "f8"),  # the noise before it
        ("recurs", "i8"),  # whether it undid a steady rise or fall, as in a sawtooth
        ("last_wait", "i8"),  # how long a move that undoes it must hold
        # cycles.py
        ("bin_width", "f8"),  # 0 if no cycle is looked for
        ("bin_origin", "f8"),
        ("learnt_until", "f8"),  # the shapes hold every point up to this time
        ("bin", "i8"),  # the open bin's number
        ("bin_sum", "f8"),
        ("bin_count", "f8"),
        ("bins_closed", "i8"),
        ("shape", "f4", BINS),
        ("last", "f4", BINS),  # the last visit's error, if it was a surprise
        ("visits", "u1", BINS),
        ("bins", "i8", 2),  # from here to `errors`: for the short cycle and the long one
        ("revisits", "i8", 2),
        ("streak", "i8", 2),  # errors in a row on one side
        ("lean", "f8", 2),  # their mean
        ("miss", "f8", 2),  # the usual error
        ("trials", "f8", 2),  # days of predictions
        ("errors", "f8", (2, 3)),  # each predictor's, over those days
        ("slow", "f8", 3),  # from here on: for each predictor
        ("run_error", "f8", 3),
        ("run_bins", "f8", 3),
        ("active", "i8"),  # the predictor in use
        ("grain", "f8"),  # what is left of the stream is not known more finely than this
        ("baseline", "f8"),  # its shape now, plus the carry
        ("carry", "f8"),  # keeps what is left continuous across a gap or a change of predictor
    ]
)

# What a rebuilt detector takes from the old one: the cycles, and the units that they are in.
_NAMES = MEMORY.names or ()
HANDED_ON = (
    "centre",
    "scale",
    "spacing",
    "noise",
    "busy",
    "horizon",
    *_NAMES[_NAMES.index("bin_width") :],
)


def is_sound(memory: Record, count: int) -> bool:
    """Whether all that the kernels use as an index or a length is in range."""
    seen, bins, active = memory["seen"], memory["bins"], memory["active"]
    places = [memory[name] for name in ("regime_at", "lasting_at", "habits_at")]
    stamps = memory["suspects"][:, TIMESTAMP]
    return bool(
        all(0 <= place <= seen < 2**53 for place in [*places, *memory["suspect_at"]])
        and ((bins >= 0) & (bins <= BINS)).all()
        and bins.sum() <= BINS
        and (active == 0 or (active in (1, 2) and bins[active - 1] > 0))
        and (memory["spacing"] > 0 or not memory["horizon"])
        and (memory["bin_width"] > 0 or not active)
        and (np.abs(memory["suspects"][:, [INDEX, LOW, HIGH]]) <= count).all()
        and (are_times(stamps) | np.isnan(stamps)).all()
    )
