"""What every fit hands back: a result, summaries of its parameters, and their draws."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias

import numpy as np
from pydantic import Field

from detector.compiling import Floats
from detector.priors import Frozen
from detector.settings import MAX_LEVELS, Level

Document: TypeAlias = dict[str, Any]
Progress: TypeAlias = Callable[[float], None]  # is told what share of the work is done

Levels = Annotated[tuple[Level, ...], Field(min_length=2, max_length=MAX_LEVELS)]
Scale = Annotated[float, Field(ge=1e-100, le=1e100)]

CHAINS = 4
_QUANTILES = (2.5, 25, 50, 75, 97.5)
_BINS = 30


class Options(Frozen):
    """What every fit takes."""

    seed: int = Field(0, ge=0, lt=2**63, description="The same seed gives the same result.")
    draws: int = Field(4000, ge=400, le=40_000, multiple_of=CHAINS, description="In all chains.")


@dataclass
class Fit:
    """`result` is the JSON document, with arrays for its long lists."""

    result: Document
    draws: dict[str, Floats]  # for each parameter, one chain after another
    observed: Floats | None = None  # the fitted column, in the order of the result's rows

    def posterior(self) -> dict[str, Floats]:
        """The draws as ArviZ takes them: by chain and draw, with `rate[0]`, `rate[1]` stacked."""
        groups: dict[str, list[Floats]] = {}
        shaped = {}
        for name, draws in self.draws.items():
            found = re.fullmatch(r"(.+)\[(\d+)\]", name)
            if found and int(found[2]) == len(groups.get(found[1], ())):
                groups.setdefault(found[1], []).append(draws.reshape(CHAINS, -1))
            else:
                shaped[name] = draws.reshape(CHAINS, -1)
        return {name: np.stack(group, axis=-1) for name, group in groups.items()} | shaped


def summarise(draws: Floats, moments: tuple[Floats, Floats] | None = None) -> list[Document]:
    """A summary of each row of draws. `moments` are the exact means and variances, if known."""
    ordered, count = np.sort(draws, axis=1), draws.shape[1]
    mean, variance = moments or (draws.mean(axis=1), draws.var(axis=1))
    inside = int(0.95 * count)
    low = (ordered[:, inside:] - ordered[:, : count - inside]).argmin(axis=1)[:, None]
    hdi = np.take_along_axis(ordered, low + np.array([0, inside]), axis=1)
    quantiles = ordered[:, [round(share / 100 * (count - 1)) for share in _QUANTILES]]
    names = [f"{share}%" for share in _QUANTILES]
    columns = (mean, np.sqrt(np.maximum(variance, 0)), hdi, quantiles)
    return [
        {"mean": m, "sd": sd, "hdi": ends, "quantiles": dict(zip(names, points, strict=True))}
        for m, sd, ends, points in zip(*(column.tolist() for column in columns), strict=True)
    ]


def summarise_named(draws: dict[str, Floats]) -> Document:
    """A summary of each parameter."""
    return dict(zip(draws, summarise(np.array(list(draws.values()))), strict=True))


def band(draws: Floats) -> Document:
    """The mean and the central 95% of each row of draws."""
    lower, upper = np.quantile(draws, [0.025, 0.975], axis=1)
    return {"mean": draws.mean(axis=1), "lower": lower, "upper": upper}


def diagnosis(failures: list[str], notes: list[str], **figures: Any) -> Document:
    """A fit with any failure is not `ok`. Notes say what a reader should know either way."""
    return {"ok": not failures, "warnings": failures, "notes": notes, **figures}


def predictive_check(observed: Floats, copies: Floats, levels: list[str] | None = None) -> Document:
    """The data's histogram beside those of copies of it, a row each, drawn from the fit."""
    low, high = np.quantile(observed, [0.001, 0.999])
    if levels:
        centres = np.arange(len(levels), dtype=float)
    elif high - low < 2 * _BINS and not (copies[0] % 1).any():
        centres = np.arange(np.floor(low), np.ceil(high) + 2)
    else:
        centres = np.linspace(low, high, _BINS)
    edges = (centres[1:] + centres[:-1]) / 2
    shares = np.array(
        [np.bincount(edges.searchsorted(row), None, len(centres)) for row in (observed, *copies)]
    ) / len(observed)
    return {"bins": levels or centres, "observed": shares[0], **band(shares[1:].T)}


def spread_rows(count: int, most: int) -> Any:
    """All rows, or this many that are evenly spread."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)
