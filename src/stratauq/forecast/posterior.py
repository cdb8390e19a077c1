"""Posterior draws of an output as a forecast: shaped like its prior, and with error bars."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from stratauq.forecast.correction import LEVELS, quantile_rows, shifted
from stratauq.forecast.distribution import Forecast
from stratauq.forecast.ordering import in_order
from stratauq.forecast.propagation import Ensemble
from stratauq.forecast.regression import TINY

FREEDOM = 8  # of the jackknife's variance, from ten folds


def like_prior(prior: Ensemble, values: NDArray, unconditioned: NDArray) -> NDArray:
    """``values`` (draws, times), with the limits, the order in time and the shape of the prior.

    ``unconditioned`` is what the same model draws with no data. A quantile map takes those to the
    prior, which the runs corrected, and as much of that map is kept as the data leave of the
    variance. So data that tell nothing leave the prior as it was, with its plateaus and its gaps.
    """
    variance_left = (values.var(axis=0) / (unconditioned.var(axis=0) + TINY)).clip(max=1)
    limits = prior.fit.limits
    mapped = np.empty_like(values)
    quantiles = zip(quantile_rows(unconditioned.T), quantile_rows(prior.values.T), strict=True)
    for time, (knots, wanted) in enumerate(quantiles):
        # A draw past a limit stays past it.
        offsets = np.where(knots.clip(*limits[:, time]) == wanted, 0, wanted - knots)
        draws = values[:, time]
        mapped[:, time] = draws + variance_left[time] * np.interp(draws, knots, offsets)

    mapped = in_order(mapped, prior.fit.actual)
    # A volume that the prior never makes negative stays so, although no runs pile up on zero.
    least, most = prior.values.min(axis=0), prior.values.max(axis=0)
    mapped = mapped.clip(np.where(least >= 0, 0, -np.inf), np.where(most <= 0, 0, np.inf))
    return np.where(least == most, least, mapped.clip(*limits))


def with_bars(
    prior: Ensemble,
    values: NDArray,
    mean_errors: NDArray,
    sampling: NDArray,
    rng: np.random.Generator,
) -> Ensemble:
    """The ``prior`` with these ``values`` (draws, times).

    At each time, ``mean_errors`` has the standard error of their mean, and ``sampling`` the
    variance of a probability, over p (1 - p). The prior's own bars count as far as the data leave
    its variance, and those two for the rest.
    """
    count = max((len(x.replicates) for x in prior.forecasts if x.replicates is not None), default=1)
    # The same random numbers at every time, so that bands are smooth.
    shifts = rng.standard_t(FREEDOM, (count, 1))
    seed = rng.integers(2**31)
    forecasts = []
    for time, before in enumerate(prior.forecasts):
        if before.replicates is None or not before.variance:
            forecasts.append(before)
            continue
        draws, limits = values[:, time], prior.fit.limits[:, time]
        left = min(draws.var() / before.variance, 1)
        rows = np.repeat(quantile_rows(draws[None]), count, axis=0)
        rows = shifted(rows, (1 - left) * sampling[time], np.random.default_rng(seed))
        of_mean = np.where(np.isin(rows, limits), 0, np.sqrt(1 - left) * mean_errors[time] * shifts)
        rows += left * _quantile_errors(before) + of_mean
        forecasts.append(Forecast(np.sort(draws), np.sort(rows.clip(*limits)), before.runs))
    return replace(prior, values=values, forecasts=forecasts)


def peak_of(ensemble: Ensemble) -> Forecast:
    """The highest value of each draw, with the bars of the time that is most often highest."""
    peaks = np.sort(ensemble.values.max(axis=1))
    usual_time = np.bincount(ensemble.values.argmax(axis=1)).argmax()
    replicates = np.quantile(peaks, LEVELS) + _quantile_errors(ensemble.forecasts[usual_time])
    runs = ensemble.fit.actual[ensemble.fit.fair].max(axis=1)
    return Forecast(peaks, np.sort(replicates), runs[np.isfinite(runs)])


def _quantile_errors(forecast: Forecast) -> NDArray:
    """How far each replicate lies from the forecast: (replicates, LEVELS)."""
    if forecast.replicates is None:
        return np.zeros((1, len(LEVELS)))
    return quantile_rows(forecast.replicates) - np.quantile(forecast.draws, LEVELS)
