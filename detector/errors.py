"""The errors that the detector raises."""


class DetectorError(ValueError):
    """Base of every error that the detector raises."""


class SettingsError(DetectorError):
    """A setting is unknown, out of range or at odds with another."""


class ObservationError(DetectorError):
    """A value or timestamp cannot be used. The detector is left as it was."""

    def __init__(self, reason: str, row: int | None = None) -> None:
        super().__init__(reason if row is None else f"row {row}: {reason}")
        self.reason = reason
        self.row = row


class FitError(DetectorError):
    """A fit's options or data cannot be used."""


class StateError(DetectorError):
    """Saved state is damaged, inconsistent or from a newer release."""
