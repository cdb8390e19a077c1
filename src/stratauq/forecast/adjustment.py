"""Move an ensemble's draws to where a setting puts them, and its error bars with them."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import special

from stratauq.forecast.correction import LEVELS, quantile_rows
from stratauq.forecast.distribution import NORMAL_REACH, Forecast, midpoints
from stratauq.forecast.propagation import Ensemble
from stratauq.forecast.regression import TINY

SLIDES = np.linspace(-2.5, 2.5, 21)  # how far a distribution may slide along itself, in scores
SCATTER_DOUBT = 0.3  # the deviation of the logarithm of the errors' size at one setting
REPLICATES = 300


def with_values(ensemble: Ensemble, values: NDArray) -> Ensemble:
    """With these draws (points, times), cut at the limits. The bars move with the quantiles."""
    values = values.clip(*ensemble.fit.limits)
    moves = quantile_rows(values.T) - quantile_rows(ensemble.values.T)
    forecasts = []
    for before, draws, move in zip(ensemble.forecasts, values.T, moves, strict=True):
        rows = quantile_rows(before.draws[None] if before.replicates is None else before.replicates)
        forecasts.append(Forecast(np.sort(draws), rows + move, before.runs))
    return replace(ensemble, values=values, forecasts=forecasts)


def with_means(ensemble: Ensemble, means: NDArray) -> Ensemble:
    """With these means. Each draw slides along the distribution, so that limits and gaps stay.

    The draw at the normal score z takes the value that stood at z + slide.
    """
    scores = special.ndtri(midpoints(len(ensemble.values)))
    slid_scores = special.ndtri(LEVELS) + SLIDES[:, None]
    values = np.empty_like(ensemble.values)
    for time, (draws, mean) in enumerate(zip(ensemble.values.T, means, strict=True)):
        order = np.argsort(draws, kind="stable")
        slid_means = np.interp(slid_scores, scores, draws[order]).mean(axis=1)
        slid_means += draws.mean() - slid_means[len(SLIDES) // 2]  # exact for no slide
        slide = np.interp(mean, slid_means, SLIDES) if np.ptp(slid_means) else 0.0
        values[order, time] = np.interp(scores + slide, scores, draws[order])
    return with_values(ensemble, values)


def with_doubt(ensemble: Ensemble, reach: NDArray, scatter: NDArray) -> Ensemble:
    """With the doubt about the setting's effect in the bars, which ``with_values`` has made.

    Its mean is known to within ``reach``. The errors, of variance ``scatter``, were pooled over all
    settings, so at this one their part of the spread is in doubt too.
    """
    rng = np.random.default_rng(0)
    scores = special.ndtri(midpoints(REPLICATES))[:, None]
    shifts = rng.permutation(scores) / NORMAL_REACH
    scatter_factors = np.exp(2 * SCATTER_DOUBT * rng.permutation(scores))
    forecasts = []
    for time, forecast in enumerate(ensemble.forecasts):
        assert forecast.replicates is not None
        rows = forecast.replicates[(midpoints(REPLICATES) * len(forecast.replicates)).astype(int)]
        scatter_share = min(scatter[time] / (forecast.variance + TINY), 1)
        stretches = np.sqrt(1 - scatter_share + scatter_share * scatter_factors)
        moves = reach[time] * shifts + (stretches - 1) * (rows - np.median(forecast.draws))
        # A quantile deep in a plateau does not leave it for a small error.
        low, high = ensemble.fit.limits[:, time]
        rows = np.where((low < rows) & (rows < high), rows + moves, rows)
        forecasts.append(replace(forecast, replicates=np.sort(rows.clip(low, high))))
    return replace(ensemble, forecasts=forecasts)
