"""Forecasts at several settings of some inputs, on the same draws of everything else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from stratauq.forecast.adjustment import with_doubt, with_means, with_values
from stratauq.forecast.choices import Difference, Sweep
from stratauq.forecast.distribution import NORMAL_REACH, PERCENTILES, midpoints
from stratauq.forecast.fitted import Fitted
from stratauq.forecast.population import Population
from stratauq.forecast.propagation import Ensemble, propagate
from stratauq.forecast.proxy_trend import ProxyTrend
from stratauq.forecast.regression import TINY
from stratauq.forecast.shift import Shift, fold_sources
from stratauq.forecast.tilt import Tilt

type Setting = Mapping[str, Any]

LEAST_SKILL = 0.05  # of Q2: a model with less would only add its own noise to a difference


@dataclass(frozen=True)
class Comparison:
    """One output's ``ensembles`` at some ``settings``. Row k of each is the same reservoir.

    Attributes
    ----------
    paired
        At each setting, the draws (points, times) without the scatter that settings share.
    shift, tilt
        The model's doubt about the effect of the settings.
    luck
        The variance of a mean over the population, over that of one draw.
    narrowed
        At each time, the share of the variance that a history took away. The model's errors then
        no longer average out over the population.
    """

    settings: pd.DataFrame
    ensembles: list[Ensemble]
    paired: list[NDArray]
    shift: Shift
    tilt: Tilt
    luck: float
    narrowed: NDArray

    def difference(self, option: int, reference: int = 0) -> Difference:
        """The output at one setting minus that at another."""
        draws = self.paired[option] - self.paired[reference]
        identity = np.eye(len(self.settings))
        contrast = identity[option] - identity[reference]
        unshared = self.tilt.unshared(self.settings.iloc[[option]], self.settings.iloc[[reference]])
        mean = draws.mean(axis=0)
        variance = self.luck * draws.var(axis=0) + self.narrowed * unshared**2 / 2
        reach = np.hypot(self.shift.reach(contrast), NORMAL_REACH * np.sqrt(variance))

        # The one true reservoir also has the model's error, which the paired draws lack.
        error = np.hypot(self.shift.deviation(contrast), unshared)
        scores = np.random.default_rng(0).permutation(special.ndtri(midpoints(len(draws))))
        draws = draws + scores[:, None] * error
        chance_higher = (1 + np.sign(draws).mean(axis=0)) / 2
        quantiles = np.quantile(draws, PERCENTILES, axis=0).T
        return Difference(mean, mean - reach, mean + reach, chance_higher, quantiles)

    def sweep(self, name: str, time: Any = None) -> Sweep:
        """The forecast at the last time, across the settings of ``name``."""
        table = pd.DataFrame(
            [np.quantile(x.forecasts[-1].draws, PERCENTILES) for x in self.ensembles],
            index=pd.Index(self.settings[name], name=name),
            columns=["p10", "p50", "p90"],
        )
        finals = np.array([x[:, -1] for x in self.paired])
        means = finals.mean(axis=1)
        scatter = np.mean(self.tilt.errors[:, -1] ** 2)
        variances = self.luck * finals.var(axis=1) + self.narrowed[-1] * scatter
        reach = np.hypot(self.shift.reaches[:, -1], NORMAL_REACH * np.sqrt(variances))
        table = table.assign(mean=means, low=means - reach, high=means + reach)

        def alike(best: np.intp) -> list[Any]:
            apart = [self.difference(k, int(best)).told_apart[-1] for k in range(len(table))]
            return table.index[~np.array(apart)].tolist()

        limits = self.ensembles[0].fit.limits[:, -1]
        return Sweep(name, time, table.clip(*limits), alike(means.argmax()), alike(means.argmin()))


def compare(
    fit: Fitted,
    settings: Sequence[Setting],
    population: Population | None = None,
    posterior: Ensemble | None = None,
    seed: int = 0,
) -> Comparison:
    """Forecast the output of a fitted model at each of the ``settings`` of some inputs.

    Parameters
    ----------
    population
        By default, points drawn from the laws.
    posterior
        Draws that a history gave, each at its own setting. Each is then moved to the new ones.
    """
    if population is None:
        population = Population.of(fit, seed=seed)
    model = fit if np.any(fit.q2 > LEAST_SKILL) else _flat(fit)
    table = pd.DataFrame(settings)
    tilt = Tilt.of(model, list(table))
    shift = tilt.at(table)

    points = population.table if posterior is None else posterior.inputs
    tables = [points.assign(**setting) for setting in settings]
    trend = ProxyTrend.of(model, population.table)
    if trend is not None:
        tables = trend.moved(points, tables)
        of_trend = trend.shift(table)
        shift = shift.plus(of_trend.sources, of_trend.mean)
    shift = shift.plus(fold_sources(model, tables))
    paired = [
        model.predict(at).clip(*fit.limits) + correction
        for at, correction in zip(tables, shift.mean, strict=True)
    ]

    if posterior is None:
        ensembles = _from_prior(fit, population, settings, tables, paired, seed)
        narrowed = np.zeros(fit.actual.shape[1])
    else:
        as_run = model.predict(points).clip(*fit.limits) + tilt.errors.mean(axis=0)
        ensembles = _from_posterior(posterior, tables, [x - as_run for x in paired])
        paired = [x.values for x in ensembles]
        narrowed = (1 - paired[0].var(axis=0) / (np.nanvar(fit.actual, axis=0) + TINY)).clip(0, 1)
    scatter = np.mean(tilt.errors**2, axis=0)
    ensembles = [with_doubt(x, y, scatter) for x, y in zip(ensembles, shift.reaches, strict=True)]
    luck = _luck(fit, population, posterior is not None)
    return Comparison(table, ensembles, paired, shift, tilt, luck, narrowed)


def _flat(fit: Fitted) -> Fitted:
    """With the mean for a model. Runs that share a realization then differ by the setting alone."""
    plain = Fitted.plain(pd.DataFrame(fit.actual), fit.groups, fit.fair)
    return replace(fit, held_out=plain.held_out, predict=plain.predict, folds=plain.folds, needs=[])


def _from_prior(
    fit: Fitted,
    population: Population,
    settings: Sequence[Setting],
    tables: Sequence[pd.DataFrame],
    paired: Sequence[NDArray],
    seed: int,
) -> list[Ensemble]:
    """The usual forecast at each setting, slid to the mean that the errors have corrected."""
    ensembles = []
    for setting, table, draws in zip(settings, tables, paired, strict=True):
        ensemble = propagate(fit, replace(population, table=table, settings=dict(setting)), seed)
        ensembles.append(with_means(ensemble, draws.mean(axis=0)))
    return ensembles


def _from_posterior(
    posterior: Ensemble, tables: Sequence[pd.DataFrame], changes: Sequence[NDArray]
) -> list[Ensemble]:
    """Each draw, with the change that the model gives from its own setting to the new one."""
    return [
        with_values(replace(posterior, inputs=table), posterior.values + change)
        for table, change in zip(tables, changes, strict=True)
    ]


def _luck(fit: Fitted, population: Population, has_history: bool) -> float:
    """One over the size of the sample that stands for the other inputs' laws."""
    if population.estimated or has_history:  # the runs then shape those laws
        return 1 / len(set(fit.groups))
    if population.finite and not population.sampled:  # the forecast is of these very points
        return 0.0
    return 1 / len(population.table)
