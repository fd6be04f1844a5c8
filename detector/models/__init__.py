"""The observation models, by name."""

from detector.models.base import Model
from detector.models.gaussian import Gaussian

MODELS: dict[str, type[Model]] = {"gaussian": Gaussian}
