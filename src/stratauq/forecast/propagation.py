"""From any fitted model and a population to joint draws, and a forecast at each time."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from stratauq.errors import InputError
from stratauq.forecast.distribution import PERCENTILES, Forecast
from stratauq.forecast.fitted import Fitted, tempered
from stratauq.forecast.moment import FEWEST_RUNS, Moment, forecast_at
from stratauq.forecast.ordering import with_bounded_bars, with_ordered_quantiles
from stratauq.forecast.population import SERIES_POINTS, Population
from stratauq.forecast.unexplored import Departures
from stratauq.runs import counted_as_fair

SINGLE_REPLICATES, SERIES_REPLICATES = 600, 200
SAME_AS_A_RUN = 1e-7  # of the runs' range: a draw this near to a run differs only by rounding


@dataclass(frozen=True)
class Ensemble:
    """Joint draws of the inputs and of an output at all its times.

    Attributes
    ----------
    inputs, values
        One row a draw. Each draw takes its errors at all times from one run, so they are
        correlated as in the held-out runs.
    forecasts
        The distribution at each time. A column of ``values`` is a sample of it.
    skilled
        At each time, whether the surrogate tells more than chance. If not, the forecast is the
        plain sample.
    """

    inputs: pd.DataFrame
    values: NDArray
    forecasts: list[Forecast]
    skilled: NDArray
    fit: Fitted

    @property
    def forecast(self) -> Forecast:
        """The distribution of an output that has one time."""
        if len(self.forecasts) > 1:
            raise InputError("This output has several times: use bands(), or fit one of them.")
        return self.forecasts[0]

    def bands(self, probabilities: ArrayLike = PERCENTILES) -> pd.DataFrame:
        """Quantiles with their error bars at each time."""
        return self.fit.by_time([x.quantiles(probabilities) for x in self.forecasts])


def propagate(
    fit: Fitted, population: Population | pd.DataFrame | None = None, seed: int = 0
) -> Ensemble:
    """Forecast the output of a fitted model, corrected by the runs.

    Parameters
    ----------
    fit
        From ``held_out``, or ``AutoSurrogate.fitted_``.
    population
        A table of equally likely points, such as every realization with its proxy's result. By
        default the points are drawn from the input laws.
    """
    if population is None:
        population = Population.of(fit, seed=seed)
    elif isinstance(population, pd.DataFrame):
        population = Population(population)
    rng = np.random.default_rng(seed)
    n_replicates = SINGLE_REPLICATES if fit.actual.shape[1] == 1 else SERIES_REPLICATES
    points = _Points.of(fit, population, rng)
    departures = Departures.of(fit, points.inputs, n_replicates, rng)
    forecasts, ranks, skilled = [], [], []
    for time in range(fit.actual.shape[1]):
        # The same random numbers at every time, so that bands are as smooth as the runs.
        found = forecast_at(points.at(time), n_replicates, np.random.default_rng(seed))
        forecast = departures.widened(found.forecast, found.draws)
        forecasts.append(_within_limits(forecast, fit.limits[:, time]))
        ranks.append(np.argsort(np.argsort(found.draws, kind="stable")))
        skilled.append(found.has_skill)
    forecasts = with_bounded_bars(forecasts, skilled, fit.actual)
    forecasts = with_ordered_quantiles(forecasts, fit.actual)
    # Each draw keeps its rank at each time, and takes its value from the forecast.
    values = [
        forecast.draws[rank * len(forecast.draws) // len(rank)]
        for forecast, rank in zip(forecasts, ranks, strict=True)
    ]
    return Ensemble(points.inputs, np.column_stack(values), forecasts, np.array(skilled), fit)


@dataclass(frozen=True)
class _Points:
    """A fit's predictions over a population, at all times. The fields are as in ``Moment``."""

    fit: Fitted
    population: Population
    inputs: pd.DataFrame  # a row for each entry of ``donors``
    fair: NDArray
    held_spread: NDArray
    fitted: NDArray
    rows: NDArray
    predicted: NDArray
    crossed: NDArray
    spread: NDArray
    donors: NDArray
    luck: float

    @classmethod
    def of(cls, fit: Fitted, population: Population, rng: np.random.Generator) -> _Points:
        rows = population.rows_of(fit)
        table = population.table.assign(**population.settings)
        fair = counted_as_fair(fit.fair)
        held_spread, spread = tempered(fit.held_spread), tempered(fit.spread(table))
        # The errors were seen on the folds' models, which expect larger ones than the final model.
        ratio = np.exp(np.log(held_spread[fair]).mean(axis=0) - np.log(spread).mean(axis=0))
        crossed = np.empty_like(spread)
        turns = rng.permutation(len(table)) % len(fit.folds)
        for turn in np.unique(turns):
            crossed[turns == turn] = fit.folds[turn](table[turns == turn])
        donors = _donors(fit, population, fair, rows, rng)
        return cls(
            fit=fit,
            population=population,
            inputs=table.iloc[np.arange(donors.size) % len(table)],
            fair=fair,
            held_spread=held_spread,
            fitted=fit.predict(fit.inputs),
            rows=rows,
            predicted=fit.predict(table),
            crossed=crossed,
            spread=spread * ratio.clip(min=1),
            donors=donors,
            luck=population.luck(fit),
        )

    def at(self, time: int) -> Moment:
        """With the fair runs that reach this time, or all that do if those are too few."""
        fit = self.fit
        reached = np.isfinite(fit.actual[:, time])
        used = self.fair & reached if np.sum(self.fair & reached) >= FEWEST_RUNS else reached
        among_used = np.cumsum(used) - 1
        return Moment(
            actual=fit.actual[used, time],
            held_out=fit.held_out[used, time],
            held_spread=self.held_spread[used, time],
            fitted=self.fitted[used, time],
            groups=np.unique(fit.groups[used], return_inverse=True)[1],
            rows=self.rows[used] if self.population.finite else None,
            predicted=self.predicted[:, time],
            crossed=self.crossed[:, time],
            spread=self.spread[:, time],
            # A donor that is not there hands over to some run that is.
            donors=np.where(used[self.donors], among_used[self.donors], self.donors % used.sum()),
            limits=fit.limits[:, time],
            lost=1 - reached[self.fair].mean(),
            luck=self.luck,
            population=self.population,
        )


def _donors(
    fit: Fitted, population: Population, fair: NDArray, rows: NDArray, rng: np.random.Generator
) -> NDArray:
    """Shape (copies, points). A small population is copied, to take other errors each time."""
    size = len(population.table)
    shape = (math.ceil(SERIES_POINTS / size), size)
    dealt = rng.permutation(np.prod(shape)).reshape(shape)
    donors = np.flatnonzero(fair)[dealt % fair.sum()]
    if population.donors is not None and len(population.donors):
        named = fit.inputs.index.get_indexer(population.donors)[dealt % len(population.donors)]
        donors = np.where(named >= 0, named, donors)
    donors[:, rows[rows >= 0]] = np.flatnonzero(rows >= 0)
    return donors


def _within_limits(found: Forecast, limits: NDArray) -> Forecast:
    runs = np.unique(found.runs)
    middles = (runs[1:] + runs[:-1]) / 2

    def settled(values: NDArray) -> NDArray:
        # Or rounding alone would lift an output that equals a threshold above it.
        nearest = runs[middles.searchsorted(values)]
        same = np.abs(values - nearest) < SAME_AS_A_RUN * np.ptp(runs)
        return np.sort(np.where(same, nearest, values).clip(*limits))

    replicates = None if found.replicates is None else settled(found.replicates)
    return Forecast(settled(found.draws), replicates, found.runs)
