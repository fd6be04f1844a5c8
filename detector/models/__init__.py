"""The observation models, by name."""

from detector.models.auto.model import Auto
from detector.models.base import Model
from detector.models.bernoulli import Bernoulli
from detector.models.categorical import Categorical
from detector.models.gaussian import Gaussian
from detector.models.linear import Linear
from detector.models.poisson import Poisson

MODELS: dict[str, type[Model]] = {
    "auto": Auto,
    "gaussian": Gaussian,
    "linear": Linear,
    "poisson": Poisson,
    "bernoulli": Bernoulli,
    "categorical": Categorical,
}
