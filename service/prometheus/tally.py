"""Counting what became of samples."""

from collections import Counter
from dataclasses import dataclass, field

from service import metrics
from service.ingest.parts import Outcome, Part


@dataclass
class Tally:
    """What became of a request's samples. Those that are `written` need not be sent again."""

    written: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    first_refusal: str = ""

    def add(self, parts: list[Part]) -> None:
        """Count the results of parts that have been applied."""
        accepted = duplicates = 0
        for part in parts:
            if isinstance(result := part.result, Outcome):
                accepted += result.receipt.accepted
                duplicates += result.receipt.duplicates
                if result.skipped:
                    self.skipped += result.skipped
            else:
                self.skipped["refused"] += len(part.rows)
                self.first_refusal = self.first_refusal or f"{part.stream:.200}: {result}"
        self.written += accepted + duplicates
        self.skipped = +self.skipped
        metrics.count_points(accepted, duplicates)
        for reason, count in self.skipped.items():
            metrics.SKIPPED.labels(reason).inc(count)
