"""Explicit priors, in the stream's own units. A model that is given none learns its own."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Location = Annotated[float, Field(ge=-1e100, le=1e100)]
Strength = Annotated[float, Field(ge=1e-12, le=1e12)]


class Frozen(BaseModel):
    """Immutable, with no unknown field and no infinity."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class GaussianPrior(Frozen):
    """Normal-Inverse-Gamma: variance ~ InvGamma(alpha, beta), mean ~ N(mu, variance / kappa)."""

    mu: Location
    kappa: Strength
    alpha: Strength
    beta: float = Field(ge=1e-100, le=1e100)


class LinearPrior(GaussianPrior):
    """As for `gaussian`, on a segment's first level; slope ~ N(0, variance / slope_kappa)."""

    slope_kappa: float = Field(ge=1e-12, le=1e30)


class ShapePrior(Frozen):
    """Gamma(alpha, rate beta) on a Poisson rate, or Beta(alpha, beta) on a probability."""

    alpha: Strength
    beta: Strength


class DirichletPrior(Frozen):
    """A pseudo-count for each level, or one for all."""

    alpha: Strength | Annotated[tuple[Strength, ...], Field(strict=False)]


Prior = GaussianPrior | LinearPrior | ShapePrior | DirichletPrior

PRIORS: dict[str, type[Prior]] = {
    "gaussian": GaussianPrior,
    "linear": LinearPrior,
    "poisson": ShapePrior,
    "bernoulli": ShapePrior,
    "categorical": DirichletPrior,
}
