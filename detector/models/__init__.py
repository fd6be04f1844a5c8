"""The observation models, by name."""

from functools import lru_cache

from detector.models.auto.model import Auto
from detector.models.base import Model
from detector.models.bernoulli import Bernoulli
from detector.models.categorical import Categorical
from detector.models.gaussian import Gaussian
from detector.models.linear import Linear
from detector.models.poisson import Poisson
from detector.settings import Settings

MODELS: dict[str, type[Model]] = {
    "auto": Auto,
    "gaussian": Gaussian,
    "linear": Linear,
    "poisson": Poisson,
    "bernoulli": Bernoulli,
    "categorical": Categorical,
}


@lru_cache(maxsize=256)
def model_for(settings: Settings) -> Model:
    """The model that some settings name. Detectors that are set alike share one."""
    return MODELS[settings.model](settings)
