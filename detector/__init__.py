"""Bayesian online changepoint detection."""

from detector.errors import DetectorError, ObservationError, SettingsError, StateError
from detector.online import Detector, detect
from detector.results import Change, Forecast, Regime, Result, RunLength, Step
from detector.settings import Settings, explain

__all__ = [
    "Change",
    "Detector",
    "DetectorError",
    "Forecast",
    "ObservationError",
    "Regime",
    "Result",
    "RunLength",
    "Settings",
    "SettingsError",
    "StateError",
    "Step",
    "detect",
    "explain",
]
