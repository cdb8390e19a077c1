"""The forecast at one time: the surrogate's draws, corrected by the runs."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from stratauq.forecast import doubt
from stratauq.forecast.correction import (
    LEVELS,
    Predictions,
    combined,
    mapped_quantiles,
    quantile_rows,
    shifted,
)
from stratauq.forecast.distribution import Forecast, midpoints
from stratauq.forecast.limits import on_limit
from stratauq.forecast.population import Population
from stratauq.forecast.scatter import Scatter, fit_scatter, without_skill

# On a smooth output the squared error falls about as runs^-2, so all the runs leave this share of
# that of four fifths. A smaller estimate is mostly noise.
LEAST_LEFT = 0.8**2
ERROR_BINS = 20  # of the draws, in each of which the size of their errors is averaged
FEWEST_RUNS = 4  # at one time, for a line and its errors


@dataclass(frozen=True)
class Moment:
    """One time. The first five arrays have an entry for each fair run that reached it."""

    actual: NDArray
    held_out: NDArray
    held_spread: NDArray
    fitted: NDArray
    groups: NDArray
    rows: NDArray | None  # the point that each run is, in a finite population
    predicted: NDArray
    crossed: NDArray  # by the models of the folds, in turn
    spread: NDArray
    donors: NDArray  # shape (copies, points): the run whose error each point takes
    limits: NDArray
    lost: float  # the share of the fair runs that stopped before this time
    luck: float  # as from ``Population.luck``
    population: Population


class Corrected(NamedTuple):
    """The ``forecast`` before its limits, and ``draws`` in the order of the points."""

    forecast: Forecast
    draws: NDArray
    has_skill: bool


def forecast_at(at: Moment, n_replicates: int, rng: np.random.Generator) -> Corrected:
    """The surrogate's quantiles, the runs' own, or something between, as its skill allows."""
    if len(at.actual) < FEWEST_RUNS or not np.ptp(at.actual):
        plain = Forecast(np.sort(at.actual), None, at.actual)
        return Corrected(plain, at.actual[at.donors].ravel(), has_skill=False)
    sides = on_limit(at.actual[:, None], at.limits[:, None])[:, 0]
    scatter = fit_scatter(at.actual, at.held_out, at.held_spread, at.groups, sides)
    draws, error = _direct(at, scatter)

    def plain_replicates() -> NDArray:
        return _mapped(at, without_skill(at.actual, at.groups, sides), n_replicates, rng)

    if not scatter.slope or (at.population.runs_alone and not at.population.settings):
        plain = Forecast(np.sort(at.actual), shifted(plain_replicates(), at.luck, rng), at.actual)
        return Corrected(plain, draws.ravel(), has_skill=bool(scatter.slope))

    mapped = _mapped(at, scatter, n_replicates, rng)
    evidence = scatter.independent * scatter.told
    centre, replicates = combined(quantile_rows(draws), error, mapped, evidence, rng)
    weight, variance = _population_doubt(at, scatter, draws[0])
    replicates = shifted(np.sort(replicates, axis=1), variance, rng)
    if weight:
        centre += weight * (np.quantile(at.actual, LEVELS) - centre)
        of_runs = np.sort(plain_replicates(), axis=0)
        replicates = (1 - weight) * np.sort(replicates, axis=0) + weight * of_runs
    forecast = Forecast(_filled(centre, draws), replicates, at.actual)
    return Corrected(forecast, draws.ravel(), has_skill=True)


def _population_doubt(at: Moment, scatter: Scatter, draws: NDArray) -> tuple[float, float]:
    """The plain sample's weight, and the variance of a probability over p (1 - p).

    Where the population is in doubt, the runs stand for it, as they do in a plain sample.
    """
    weight = doubt.attrition(at.lost, len(at.actual))
    if at.population.estimated and not at.population.settings:
        weight = max(weight, doubt.disagreement(at.fitted, at.predicted))
    share = weight
    if at.population.estimated:
        share = doubt.FITTED_LAW + (1 - doubt.FITTED_LAW) * weight
    # Of normal values with this squared correlation, the share of an indicator's variance.
    explained = min(np.corrcoef(at.held_out, scatter.values)[0, 1] ** 2, 1)
    variance = at.luck + share * 2 / np.pi * np.arcsin(explained) / scatter.independent
    if at.rows is None:
        variance += doubt.sampling_variance(draws)
    return weight, variance


def _mapped(at: Moment, scatter: Scatter, n_replicates: int, rng: np.random.Generator) -> NDArray:
    runs = Predictions(scatter.line(at.held_out), scatter.size(at.held_out, at.held_spread))
    points = Predictions(scatter.line(at.crossed), scatter.size(at.crossed, at.spread))
    return mapped_quantiles(scatter, runs, at.groups, points, at.rows, n_replicates, rng)


def _direct(at: Moment, scatter: Scatter) -> tuple[NDArray, NDArray]:
    """The surrogate's draws, of shape (copies, points), and its error near each of LEVELS."""
    size = scatter.size(at.predicted, at.spread)
    # The folds' models lack a fifth of the runs. What those runs changed is no longer an error.
    learned = np.mean((scatter.slope * (at.predicted - at.crossed) / size) ** 2)
    left = np.sqrt(np.clip(1 - learned / (scatter.errors.var() or 1), LEAST_LEFT, 1))
    draws = scatter.line(at.predicted) + left * size * scatter.errors[at.donors]
    if at.rows is not None:
        draws[:, at.rows[at.rows >= 0]] = scatter.values[at.rows >= 0]
    squares = np.tile(size**2, len(draws))[np.argsort(draws, axis=None)]
    near = np.sqrt([part.mean() for part in np.array_split(squares, ERROR_BINS)])
    return draws, left * scatter.errors.std() * np.interp(LEVELS, midpoints(ERROR_BINS), near)


def _filled(centre: NDArray, draws: NDArray) -> NDArray:
    """As many sorted draws as given, with the quantiles ``centre`` and the tails of ``draws``."""
    ordered, levels = np.sort(draws, axis=None), midpoints(draws.size)
    ends = np.quantile(ordered, LEVELS[[0, -1]])
    tails = ordered - np.clip(ordered, *ends)
    return np.interp(special.ndtri(levels), special.ndtri(LEVELS), centre) + tails
