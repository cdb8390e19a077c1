"""Are there enough runs, and which of them stand for the forecast?"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import optimize

from stratauq.chaos import N_FOLDS
from stratauq.forecast.choices import Precision
from stratauq.forecast.distribution import PERCENTILES, Forecast
from stratauq.forecast.figures import Figures
from stratauq.forecast.fitted import Fitted
from stratauq.forecast.population import Population
from stratauq.forecast.propagation import Ensemble

LEARNING_POINTS = 256
# A step takes the folds' runs to all the runs. This many steps double them.
STEPS = np.log(2) / np.log(N_FOLDS / (N_FOLDS - 1))
MOST_LEARNED = 0.3  # of the squared error: one step is seldom seen to remove more without luck
TIE_BREAK = 1e-3  # the cost of missing a quantile by the runs' whole range


def precision(
    ensemble: Ensemble, figures: Figures, plain: Figures, population: Population
) -> Precision:
    """The error bars now, and with twice the runs.

    Bars fall as the root of the number of runs, and with the surrogate's error, which is taken to
    go on falling as it did from the folds to the whole. Neither shrinks the luck of a proxy's
    population, and laws taken from the runs improve only as the root.
    """
    fit = ensemble.fit
    runs = len(fit.actual)
    ranges = np.ptp(figures.quantiles, axis=1)
    time = int(ranges.argmax())
    now = (figures.high - figures.low)[time] / 2
    variance_left = 1 / 2
    if ensemble.skilled[time] and not population.estimated:
        variance_left *= (1 - _learned(fit, population.table[:LEARNING_POINTS], time)) ** STEPS
    floor = np.zeros(len(now))
    if population.sampled:
        luck = (plain.high - plain.low)[time] / 2 * np.sqrt(runs / len(population.table))
        floor = np.minimum(luck, now)
    doubled = np.sqrt(floor**2 + variance_left * (now**2 - floor**2))
    label = fit.times[time] if fit.times else None
    return Precision(runs, label, float(ranges[time]), now, doubled)


def _learned(fit: Fitted, points: pd.DataFrame, time: int) -> float:
    """The share of the squared error that the step from the folds to all the runs removed."""
    error = np.nanmean((fit.actual - fit.held_out.clip(*fit.limits))[:, time] ** 2)
    if not error:
        return 0.0
    predicted = fit.predict(points)[:, time]
    change = np.mean([(fold(points)[:, time] - predicted) ** 2 for fold in fit.folds])
    # What an added fold changes in a noisy fit is mostly noise.
    smoothness = 1 - np.sqrt(np.nan_to_num(fit.unexplained[time]))
    return smoothness * min(change / error, MOST_LEARNED)


def nearest_runs(
    values: pd.DataFrame, forecasts: Mapping[str, Forecast], handicap: pd.Series | None = None
) -> dict[float, pd.Series]:
    """For P10, P50 and P90: a different run each, as its probability in each output's forecast.

    Parameters
    ----------
    values
        Shape (runs, outputs). Each Series that comes back has its run's label for a name.
    handicap
        Is added to each run's mean squared distance in probability.
    """
    places = np.dstack([_places(forecasts[name], column) for name, column in values.items()])
    costs = np.mean((places - np.array(PERCENTILES)[:, None, None]) ** 2, axis=2)
    # Beyond the forecast's ends all runs have one probability, and the nearest is the best.
    for name, column in values.items():
        if np.ptp(column):
            quantiles = np.quantile(forecasts[name].draws, PERCENTILES)[:, None]
            costs += TIE_BREAK * np.abs(column.to_numpy() - quantiles) / np.ptp(column)
    if handicap is not None:
        costs += handicap[values.index].to_numpy()
    return {
        PERCENTILES[k]: pd.Series(places[k, run], values.columns, name=values.index[run])
        for k, run in zip(*optimize.linear_sum_assignment(costs), strict=True)
    }


def _places(forecast: Forecast, values: pd.Series) -> NDArray:
    """Shape (P10 P50 P90, runs): each run's probability. On a plateau it takes the nearest one."""
    draws = np.sort(forecast.draws)
    below = draws.searchsorted(values.to_numpy(), "left") / len(draws)
    up_to = draws.searchsorted(values.to_numpy(), "right") / len(draws)
    return np.clip(np.array(PERCENTILES)[:, None], below, up_to)
