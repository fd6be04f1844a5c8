"""Bayesian online changepoint detection."""

from detector.batch import detect
from detector.compiling import Floats
from detector.errors import DetectorError, FitError, ObservationError, SettingsError, StateError
from detector.models.base import WARMUP
from detector.online import Detector
from detector.posterior import compile_model
from detector.results import Change, Forecast, Kind, Regime, Result, RunLength, Step
from detector.settings import Settings, Timezone, explain, parse_settings
from detector.zscore import moving_zscore

__all__ = [
    "WARMUP",
    "Change",
    "Detector",
    "DetectorError",
    "FitError",
    "Floats",
    "Forecast",
    "Kind",
    "ObservationError",
    "Regime",
    "Result",
    "RunLength",
    "Settings",
    "SettingsError",
    "StateError",
    "Step",
    "Timezone",
    "compile_model",
    "detect",
    "explain",
    "moving_zscore",
    "parse_settings",
]
