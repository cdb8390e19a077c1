"""From any fitted model and a population to joint draws, and a forecast at each time."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from stratauq.errors import InputError
from stratauq.forecast.correction import (
    quantile_rows,
)
from stratauq.forecast.distribution import PERCENTILES, Forecast
from stratauq.forecast.fitted import Fitted, tempered
from stratauq.forecast.moment import FEWEST_RUNS, Moment, forecast_at
from stratauq.forecast.population import SERIES_POINTS, Population
from stratauq.forecast.unexplored import departures, gaps
from stratauq.runs import MIN_RUNS

SINGLE_REPLICATES, SERIES_REPLICATES = 600, 200
DEPARTURE_POINTS = 1024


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
    table, rows = population.table.assign(**population.settings), population.rows_of(fit)
    rng = np.random.default_rng(seed)
    n_replicates = SINGLE_REPLICATES if fit.actual.shape[1] == 1 else SERIES_REPLICATES
    fair = fit.fair if fit.fair.sum() >= MIN_RUNS else np.ones_like(fit.fair)
    predicted, fitted = fit.predict(table), fit.predict(fit.inputs)
    held_spread = tempered(fit.held_spread)
    spread = tempered(fit.spread(table))
    # The errors were seen on the folds' models, which expect larger ones than the final model does.
    spread *= np.exp(np.log(held_spread[fair]).mean(axis=0) - np.log(spread).mean(axis=0)).clip(1)
    crossed, turns = np.empty_like(predicted), rng.permutation(len(table)) % len(fit.folds)
    for turn in np.unique(turns):
        crossed[turns == turn] = fit.folds[turn](table[turns == turn])
    donors = _donors(fit, population, fair, rows, rng)
    few = rng.permutation(donors.size)[:DEPARTURE_POINTS]
    hidden = None
    if unexplored := gaps(fit):
        hidden = departures(unexplored, table.iloc[few % len(table)], n_replicates, rng)

    forecasts, orders, skilled = [], [], []
    for time, actual in enumerate(fit.actual.T):
        reached = np.isfinite(actual)
        used = fair & reached if np.sum(fair & reached) >= FEWEST_RUNS else reached
        moment = Moment(
            actual=actual[used],
            held_out=fit.held_out[used, time],
            held_spread=held_spread[used, time],
            fitted=fitted[used, time],
            groups=np.unique(fit.groups[used], return_inverse=True)[1],
            rows=rows[used] if population.finite else None,
            predicted=predicted[:, time],
            crossed=crossed[:, time],
            spread=spread[:, time],
            donors=np.where(used[donors], np.cumsum(used)[donors] - 1, donors % used.sum()),
            limits=fit.limits[:, time],
            lost=1 - reached[fair].mean(),
            population=population,
        )
        # The same random numbers at every time, so that bands are as smooth as the runs.
        found, draws, has_skill = forecast_at(moment, n_replicates, np.random.default_rng(seed))
        if hidden is not None:
            found = _widened(found, draws[few], hidden)
        forecasts.append(_within_limits(found, moment.limits))
        orders.append(np.argsort(np.argsort(draws, kind="stable")))
        skilled.append(has_skill)
    forecasts = _in_order_over_time(_hemmed_in(forecasts, skilled, fit.actual), fit.actual)
    picks = zip(forecasts, orders, strict=True)
    values = np.column_stack([x.draws[k * len(x.draws) // donors.size] for x, k in picks])
    inputs = table.iloc[np.arange(donors.size) % len(table)]
    return Ensemble(inputs, values, forecasts, np.array(skilled), fit)


def _donors(
    fit: Fitted, population: Population, fair: NDArray, rows: NDArray, rng: np.random.Generator
) -> NDArray:
    """Shape (copies, points). A small population is copied, to take other errors each time."""
    size = len(population.table)
    shape = (-(-SERIES_POINTS // size), size)
    dealt = rng.permutation(np.prod(shape)).reshape(shape)
    donors = np.flatnonzero(fair)[dealt % fair.sum()]
    if population.donors is not None and len(population.donors):
        named = fit.inputs.index.get_indexer(population.donors)[dealt % len(population.donors)]
        donors = np.where(named >= 0, named, donors)
    donors[:, rows[rows >= 0]] = np.flatnonzero(rows >= 0)
    return donors


def _widened(found: Forecast, draws: NDArray, hidden: NDArray) -> Forecast:
    """With the departures that the runs cannot show added to the replicates."""
    # The deviation of a normal law with this P10 and P90, which one wild run does not move.
    scale = max(np.ptp(np.quantile(x, [0.1, 0.9])) for x in (found.runs, found.draws)) / 2.56
    shifts = quantile_rows(draws + scale * hidden) - quantile_rows(draws[None])
    known = quantile_rows(found.draws[None]) if found.replicates is None else found.replicates
    return replace(found, replicates=known + shifts)


def _within_limits(found: Forecast, limits: NDArray) -> Forecast:
    runs = np.unique(found.runs)
    middles, slack = (runs[1:] + runs[:-1]) / 2, 1e-7 * np.ptp(runs)

    def settled(values: NDArray) -> NDArray:
        # Or rounding alone would lift an output that equals a threshold above it.
        nearest = runs[middles.searchsorted(values)]
        return np.sort(
            np.clip(np.where(np.abs(values - nearest) < slack, nearest, values), *limits)
        )

    replicates = None if found.replicates is None else settled(found.replicates)
    return Forecast(settled(found.draws), replicates, found.runs)


def _hemmed_in(forecasts: list[Forecast], skilled: list[bool], actual: NDArray) -> list[Forecast]:
    """A time with no skill has no bar beyond that of a neighbour that none of its runs passes."""
    found, steps = list(forecasts), [(time, time - 1) for time in range(1, len(forecasts))]
    for time, neighbour in [*steps, *(step[::-1] for step in reversed(steps))]:
        own, other = found[time].replicates, found[neighbour].replicates
        if skilled[time] or own is None or other is None or np.isnan(actual[:, time]).any():
            continue
        centre, change = (
            quantile_rows(found[time].draws[None]),
            actual[:, time] - actual[:, neighbour],
        )
        own, other = np.sort(own, axis=0), np.sort(other, axis=0)
        if skilled[neighbour] or found[neighbour] is not forecasts[neighbour]:
            if np.all(change <= 0):
                found[time] = replace(found[time], replicates=np.minimum(own, other.clip(centre)))
            elif np.all(change >= 0):
                found[time] = replace(
                    found[time], replicates=np.maximum(own, other.clip(None, centre))
                )
    return found


def _in_order_over_time(forecasts: list[Forecast], actual: NDArray) -> list[Forecast]:
    """If no run ever falls, then no quantile does; and likewise if none rises."""
    steps = np.diff(actual, axis=1)
    for sign in (1, -1):
        if steps.size and np.all(sign * steps >= 0):
            size = max(len(x.draws) for x in forecasts)
            levels = np.linspace(0, 1, size)
            draws = np.array(
                [np.interp(levels, np.linspace(0, 1, len(x.draws)), x.draws) for x in forecasts]
            )
            ordered = sign * np.sort(sign * draws, axis=0)
            changed = (ordered != draws).any(axis=1)
            return [
                replace(x, draws=np.clip(row, x.draws[0], x.draws[-1])) if moved else x
                for x, row, moved in zip(forecasts, ordered, changed, strict=True)
            ]
    return forecasts
