"""Detection over a whole series at once."""

from typing import Any

import numpy as np

from detector.online import Detector
from detector.results import Result


def detect(values: Any, timestamps: Any = None, **options: Any) -> Result:
    """Run a detector over a whole series. The options are the fields of `Settings`.

    >>> result = detect([40.0] * 15 + [4.0] * 15)
    >>> [(change.index, change.direction) for change in result.changes]
    [(15, 'down')]
    """
    detector = Detector(**options)
    steps = [detector.update(values, timestamps)]
    if detector.warmup_left:
        steps.append(detector.finish_warmup())
    pending = np.full(detector.count - detector.scored, np.nan)
    scores = np.concatenate([*(step.scores for step in steps), pending])
    outliers = np.concatenate([*(step.outliers for step in steps), pending])
    return Result(scores, outliers, steps[-1].changes)
