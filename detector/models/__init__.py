"""The observation models, by name."""

from functools import lru_cache

import numpy as np

from detector.compiling import blank_record
from detector.hypotheses import RUN
from detector.models.auto.model import Auto
from detector.models.base import Model
from detector.models.bernoulli import Bernoulli
from detector.models.categorical import Categorical
from detector.models.gaussian import Gaussian
from detector.models.linear import Linear
from detector.models.poisson import Poisson
from detector.series import NO_TIMES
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


def compile_model(name: str) -> None:
    """Compile a model's kernel now, or load it from the cache, so that no update waits for it."""
    model, empty = MODELS[name], np.empty((0, 0))
    run, memory = blank_record(RUN), blank_record(model.memory)
    batch = (NO_TIMES, NO_TIMES, NO_TIMES, empty, empty, NO_TIMES)
    model.advance((empty, run, memory, NO_TIMES), batch)
