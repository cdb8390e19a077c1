"""What matters to the output of a fitted model, with error bars."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from stratauq.forecast.distribution import ENDS, LEVEL, NORMAL_REACH
from stratauq.forecast.fitted import Fitted, Predictor
from stratauq.forecast.sensitivity import EVALUATIONS, function_shares
from stratauq.forecast.tilt import Tilt
from stratauq.forecast.unexplored import FREEDOM, gaps
from stratauq.inputs import Categorical, Space, encode, observed_correlations, observed_space

OTHER_POINTS, BLOCKS = 128, 4  # over which a main effect averages the other inputs
EFFECT_RANGE = 0.02, 0.98  # the probabilities between which it is shown
BAR_EVALUATIONS = EVALUATIONS // 8
REDRAWN_LAWS = 8
HIDDEN_POINTS = 512


def variance_shares(
    fit: Fitted,
    population: pd.DataFrame | None = None,
    names: Sequence[str] | None = None,
    error_bars: bool = True,
    seed: int = 0,
) -> pd.DataFrame:
    """Sobol indices or, for dependent inputs, Shapley effects, as shares of the whole variance.

    The 90% error bars hold the doubt about the model (a jackknife over its folds), about its skill,
    about what the runs left unexplored and, if they were taken from the runs, about the laws. An
    input that never varied in the runs has an unknown share.

    Parameters
    ----------
    population
        A table of points whose laws take the place of the fit's.
    names
        The rows wanted, in order. An input that is constant has the share 0.
    """
    space = fit.space if population is None else _space_of(population, fit)
    columns = _shares(fit, fit.predict, space, space, EVALUATIONS, seed)
    if error_bars:
        columns |= _error_bars(fit, space, columns, fit.estimated and population is None, seed)
    unknown = [name for name in space.laws if fit.inputs[name].nunique() == 1]
    rows = list(fit.space.laws if names is None else names)
    tables = []
    for time, unexplained in enumerate(fit.unexplained):
        table = pd.DataFrame({kind: x[:, time] for kind, x in columns.items()}, list(space.laws))
        table.loc[unknown] = np.nan
        none = np.nan if np.isnan(unexplained) else 0.0  # a constant output has no shares at all
        tables.append(table.reindex(rows, fill_value=none).rename_axis("input"))
    return fit.by_time(tables)


def _shares(
    fit: Fitted, model: Predictor, laws: Space, like: Space, evaluations: int, seed: int
) -> dict[str, NDArray]:
    """Of the whole variance, under ``laws``. They are of the kind that suits the space ``like``."""
    found = function_shares(partial(_cut, model, fit), laws, evaluations, seed, like.dependent)
    return {kind: values * (1 - fit.unexplained) for kind, values in found.items()}


def _error_bars(
    fit: Fitted, space: Space, shares: dict[str, NDArray], estimated: bool, seed: int
) -> dict[str, NDArray]:
    """The ``low`` and ``high`` of each kind of share."""
    n_folds, n_runs, unexplained = len(fit.folds), len(np.unique(fit.groups)), fit.unexplained
    jackknife = [_shares(fit, model, space, space, BAR_EVALUATIONS, seed) for model in fit.folds]
    redrawn = _redrawn(fit, seed) if estimated and space.dependent else []
    other_laws = [_shares(fit, fit.predict, laws, space, BAR_EVALUATIONS, seed) for laws in redrawn]
    hidden = _hidden_shares(fit, space, seed)[:, None]
    bars = {}
    for kind, value in shares.items():
        variance = (n_folds - 1) * np.var([other[kind] for other in jackknife], axis=0)
        variance += 4 * unexplained**2 * value**2 / n_runs  # Q2 itself is uncertain
        if estimated:  # as for a ratio of two sample variances
            variance += 4 * (value * (1 - value)) ** 2 / n_runs
        if other_laws:
            variance += np.mean([(other[kind] - value) ** 2 for other in other_laws], axis=0)
        reach = stats.t.ppf(ENDS[1], n_folds - 1) * np.sqrt(variance)
        # An input that every fold ignores may still hold what the runs cannot resolve,
        reach += unexplained / n_runs
        if other_laws:  # or be tied to the others by a correlation too weak to be seen.
            reach += stats.chi2.ppf(LEVEL, 1) / (2 * n_runs)
        bars[f"{kind}_low"] = (value / (1 + hidden.sum() - hidden) - reach).clip(min=0)
        bars[f"{kind}_high"] = ((value + hidden) / (1 + hidden) + reach).clip(max=1)
    return bars


def main_effect(fit: Fitted, name: str, n_values: int = 25, seed: int = 0) -> pd.DataFrame:
    """The mean ``value`` of a single output as input ``name`` runs over its law.

    The runs' held-out errors correct it, and give the ``low`` and ``high`` ends of a 90% band.
    """
    law, others = fit.space.laws[name], fit.space.sample(OTHER_POINTS, seed)
    spaced = np.linspace(*EFFECT_RANGE, n_values)
    values = pd.Series(law.levels if isinstance(law, Categorical) else np.unique(law.ppf(spaced)))
    table = others.iloc[np.tile(others.index, len(values))]
    table = table.assign(**{name: values.repeat(len(others)).to_numpy()})
    predicted = _cut(fit.predict, fit, table).reshape(len(values), BLOCKS, -1)
    shift = Tilt.of(fit, [name]).at(values.to_frame(name))
    means = predicted.mean(axis=(1, 2)) + shift.mean[:, 0]
    variance = predicted.mean(axis=2).var(axis=1, ddof=1) / BLOCKS
    if fit.estimated:  # the runs then stand for the other inputs' laws
        variance += predicted.var(axis=(1, 2)) / len(set(fit.groups))
    reach = np.hypot(shift.reaches[:, 0], NORMAL_REACH * np.sqrt(variance))
    band = {"value": means, "low": means - reach, "high": means + reach}
    return pd.DataFrame(band, pd.Index(values, name=name)).clip(*fit.limits[:, 0])


def _cut(model: Predictor, fit: Fitted, table: pd.DataFrame) -> NDArray:
    return np.clip(model(table), *fit.limits)


def _space_of(population: pd.DataFrame, fit: Fitted) -> Space:
    """The laws of a population. Its levels, such as realizations, are as frequent as in it."""
    levelled = [name for name, law in fit.space.laws.items() if isinstance(law, Categorical)]
    shares = {x: population[x].astype(object).value_counts(normalize=True) for x in levelled}
    numeric = [name for name in fit.space.laws if name not in levelled]
    levels = {name: Categorical(share.to_dict()) for name, share in shares.items()}
    return observed_space(population[numeric]).with_laws(levels)


def _redrawn(fit: Fitted, seed: int) -> list[Space]:
    """Other dependence that the runs allow."""
    rng, laws = np.random.default_rng(seed), fit.space.laws
    columns = encode(fit.inputs, laws, declared=False)
    return [Space.of(laws, observed_correlations(laws, columns, rng)) for _ in range(REDRAWN_LAWS)]


def _hidden_shares(fit: Fitted, space: Space, seed: int) -> NDArray:
    """The variance that each input could well add where no run is, over the output's."""
    table, shares = space.sample(HIDDEN_POINTS, seed), pd.Series(0.0, list(space.laws))
    for gap in gaps(fit):
        shares[gap.name] += stats.t.ppf(ENDS[1], FREEDOM) ** 2 * gap.departure(table).var()
    return shares.to_numpy()
