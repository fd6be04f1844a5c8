"""The `changepoints` fit: its result, from the posterior."""

import numpy as np

from detector.compiling import Floats, Ints
from detector.fits import results, serial
from detector.fits.changepoints.posterior import Paths, Posterior, mixer
from detector.fits.changepoints.problem import Problem
from detector.fits.changepoints.search import RESOLUTION
from detector.fits.changepoints.solving import Solution, residuals, solve
from detector.fits.changepoints.windows import find_windows
from detector.fits.results import CHAINS, Document, Fit, Progress

_DRAWN_SEGMENTS = 200_000  # with many changes, there are fewer draws unless more are asked for
_PLOTTED_ROWS, _PLOTTED_DRAWS, _COPIES = 600, 400, 100
_IMPUTED_CELLS = 500_000  # rows times draws, at a time


def run(problem: Problem, progress: Progress) -> Fit:
    """Fit it."""
    solution, options, y = solve(problem, progress), problem.options, problem.y
    progress(0.8)
    posterior, rng = solution.posterior, np.random.default_rng(options.seed)
    chances = posterior.node_chances()
    room = _DRAWN_SEGMENTS * (50 if "draws" in options.model_fields_set else 1)
    most = max(int(room / (chances.sum() + 1)) // CHAINS * CHAINS, 200)
    paths = posterior.draw_paths(min(options.draws, most), rng)
    if solution.sigma_step:
        paths.drawn["sigma"] += solution.sigma_step * (rng.random(len(paths.keys)) - 0.5)

    changes = _changes(problem, solution, chances)
    places = np.array([change["index"] for change in changes], np.int64)
    parameters, draws = _parameters(posterior, paths, places)
    draws |= _change_draws(problem, posterior, paths)
    counts = posterior.count_chances(paths)
    shown = np.union1d(results.spread_rows(len(y), _PLOTTED_ROWS), [places[:200] - 1, places[:200]])
    expected = posterior.family.expected(
        paths.parameters(paths.at(shown, min(_PLOTTED_DRAWS, paths.draws))), shown[:, None]
    )
    result = {
        "y": problem.name,
        "family": solution.name,
        "rows_used": len(y),
        "rows_dropped": problem.dropped,
        "diagnostics": _diagnose(problem, solution, places) | {"draws": paths.draws},
        "changes": changes,
        "count_probability": {str(n): p for n, p in enumerate(counts.tolist()) if p > 1e-9},
        "parameters": parameters,
        "imputed": _imputed(problem, posterior, paths, rng),
        "outliers": solution.outliers,
        "levels": problem.levels,
        "x": problem.axis.show(problem.axis.places),
        "change_probability": _by_row(solution, chances),
        "fitted": {"index": shown, **results.band(expected)},
        "predictive_check": _check(problem, solution, paths, rng),
    }
    return Fit(result, draws, y)


def _by_row(solution: Solution, chances: Floats) -> Floats:
    """A node's probability is shared among the rows that it stands for."""
    search = solution.search
    by_row = np.zeros(int(search.cuts[-1]))
    cuts = np.arange(1, len(search.cuts) - 1)
    by_row[search.cuts[1:-1]] = np.interp(cuts, search.picked, chances / search.widths())
    return by_row.clip(max=1.0)


def _changes(problem: Problem, solution: Solution, chances: Floats) -> list[Document]:
    posterior, widths = solution.posterior, solution.search.widths()
    if posterior.count is not None:
        found = [(0, posterior.node_chances(n)[:-1], 1.0) for n in range(posterior.count)]
    else:
        windows = find_windows(posterior.nodes, chances)
        lows, highs = (
            posterior.nodes[[a for a, _ in windows]],
            posterior.nodes[[b - 1 for _, b in windows]],
        )
        # A path has a change in a window if one of its segments begins before it and ends in it.
        window = highs.searchsorted(posterior.stops)
        low = np.append(lows, -1)[window]
        enters = (posterior.starts < low) & (posterior.stops >= low)
        exists = np.bincount(window[enters], posterior.chances[enters], len(lows)).tolist()
        found = [(a, chances[a:b], p) for (a, b), p in zip(windows, exists, strict=True) if p > 0.5]
    changes, axis = [], problem.axis
    for first, own, probability in found:
        rows, width = posterior.nodes[first : first + len(own)], widths[first : first + len(own)]
        shares, peak = own / own.sum(), (own / width).argmax()
        ends = rows[shares.cumsum().searchsorted([0.025, 0.975])]
        offsets = axis.places[rows] - axis.places[rows[peak]]
        mean = shares @ offsets
        x, *x_interval = axis.show(axis.places[[rows[peak], *ends]])
        changes.append(
            {
                "index": int(rows[peak]),
                "x": x,
                "x_mean": axis.show([axis.places[rows[peak]] + mean])[0],
                "x_sd": float(np.sqrt(shares @ (offsets - mean) ** 2)) / axis.unit,
                "probability": min(probability, 1.0),
                "index_probability": min(float(own[peak] / width[peak]), 1.0),
                "interval": ends.tolist(),
                "x_interval": x_interval,
            }
        )
    return changes


def _parameters(
    posterior: Posterior, paths: Paths, changes: Ints
) -> tuple[Document, dict[str, Floats]]:
    """With no given count, a segment is whichever holds the row midway between two changes."""
    if posterior.count is None:
        bounds = np.concatenate([[0], changes, [paths.rows]])
        middles = (bounds[:-1] + bounds[1:] - 1) // 2
        groups, segments, chances = posterior.covering(middles, paths)
        positions = paths.at(middles, paths.draws)
    else:
        groups, segments, chances = (
            posterior.places,
            np.arange(len(posterior.places)),
            posterior.chances,
        )
        positions = np.arange(len(paths.keys)).reshape(paths.draws, -1).T
    mix, summaries, draws = mixer(groups, chances), {}, {}
    for pattern, moments in posterior.family.parameters(
        posterior.beliefs.take(segments, axis=1)
    ).items():
        drawn = paths.drawn[pattern][positions]
        found = results.summarise(drawn, mix(*moments))
        for number in range(len(found) if "{}" in pattern else 1):
            name = pattern.replace("{}", str(number), 1)
            summaries[name], draws[name] = found[number], drawn[number]
    return summaries, draws


def _change_draws(problem: Problem, posterior: Posterior, paths: Paths) -> dict[str, Floats]:
    stops = posterior.stops[paths.segments]
    if posterior.count is None:
        return {"count": paths.counts().astype(float)}
    places = stops.reshape(paths.draws, -1).T[:-1]
    return {f"change[{number}]": problem.x[rows] for number, rows in enumerate(places)}


def _imputed(
    problem: Problem, posterior: Posterior, paths: Paths, rng: np.random.Generator
) -> list[Document]:
    missing, family, imputed = np.flatnonzero(np.isnan(problem.y)), posterior.family, []
    if not len(missing):
        return []
    draws = min(max(4 * _IMPUTED_CELLS // len(missing), 200), paths.draws)
    for rows in np.array_split(missing, len(missing) * draws // _IMPUTED_CELLS + 1):
        groups, segments, chances = posterior.covering(rows, paths)
        mean, variance, noise = family.predict(
            posterior.beliefs.take(segments, axis=1), rows[groups]
        )
        values = family.simulate(paths.parameters(paths.at(rows, draws)), rows[:, None], rng)
        found = results.summarise(values, mixer(groups, chances)(mean, variance + noise))
        if problem.levels:
            shares = np.array(
                [(values == code).mean(axis=1) for code in range(len(problem.levels))]
            )
            found = [
                {"mean": None, "shares": dict(zip(problem.levels, own, strict=True))}
                for own in shares.T.tolist()
            ]
        places = zip(
            rows.tolist(), problem.axis.show(problem.axis.places[rows]), found, strict=True
        )
        imputed += [{"index": row, "x": x, **summary} for row, x, summary in places]
    return imputed


def _used(problem: Problem, solution: Solution) -> Floats:
    y = problem.y.copy()
    y[solution.outliers] = np.nan
    return y


def _check(
    problem: Problem, solution: Solution, paths: Paths, rng: np.random.Generator
) -> Document:
    rows = np.flatnonzero(~np.isnan(_used(problem, solution)))
    rows = rows[results.spread_rows(len(rows), 2000)]
    drawn = paths.parameters(paths.at(rows, _COPIES))
    copies = solution.posterior.family.simulate(drawn, rows[:, None], rng).T
    return results.predictive_check(problem.y[rows], copies, problem.levels)


def _diagnose(problem: Problem, solution: Solution, changes: Ints) -> Document:
    misses, noise = residuals(
        solution.posterior.family, _used(problem, solution), np.unique(changes)
    )
    scores, doubt = misses / np.sqrt(noise), 1 / np.sqrt(len(misses))
    dispersion, redundancy = float(np.mean(scores**2)), serial.redundancy(scores)
    unresolved, failures, notes = (
        solution.search.unresolved(max(solution.posterior.lattices, key=lambda pair: pair[1])[0]),
        [],
        [],
    )
    if unresolved > RESOLUTION:
        failures.append(f"One node stands for rows that hold {unresolved:.0%} of a change.")
    if solution.name == "auto":
        if solution.redundancy > 1.5:
            notes.append(
                f"The noise is correlated or heavy-tailed, so {solution.redundancy:.1f} rows "
                "count as one."
            )
    else:
        advice = "so changes may be false and intervals too narrow"
        if redundancy > 2 + 10 * doubt and dispersion > 0.2:
            failures.append(f"The residuals are autocorrelated, {advice}.")
        if dispersion > 1.3 + 6 * doubt:
            failures.append(
                f"The data varies {dispersion:.1f} times as much as the model, {advice}."
            )
        kurtosis = np.mean(scores**4) / max(dispersion, 1e-100) ** 2
        if (
            solution.name in ("gaussian", "linear")
            and dispersion > 0.2
            and kurtosis > 5 + 20 * doubt
        ):
            failures.append(f"The residuals have outliers or heavy tails, {advice}.")
    if len(np.unique(changes)) < len(changes):
        notes.append(
            "Some changes are likeliest at one row: the count is more than the data shows."
        )
    if solution.period:
        length = f"{solution.period / problem.axis.unit:.4g}{' days' * problem.axis.dated}"
        notes.append(f"A cycle with a period of {length} was taken out.")
    if len(solution.outliers):
        notes.append(f"Outliers set aside: {len(solution.outliers):,}.")
    return results.diagnosis(
        failures,
        notes,
        exact=solution.search.exact,
        unresolved=unresolved,
        dispersion=dispersion,
        residual_redundancy=redundancy,
        assumed_redundancy=solution.redundancy,
        period=solution.period,
    )
