"""From fits, a population and observations to the arrays on which a history is matched."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stratauq.errors import TooFewRunsError, some
from stratauq.forecast.emulation import input_blocks
from stratauq.forecast.fitted import N_FOLDS, Fitted
from stratauq.forecast.limits import on_limit
from stratauq.forecast.observed import Observed
from stratauq.forecast.predictive import Problem
from stratauq.runs import MIN_RUNS

MOST_RUNS = 1000  # the emulator's cost grows as their cube
PATCHY = 0.5  # a column that the proxy lacks in more of its rows than this has no proxy


@dataclass(frozen=True)
class Members:
    """The points of which the truth may be one.

    Attributes
    ----------
    table
        One row a point. If the observations or an output have a proxy, it is indexed as that is.
    proxies
        For some outputs, a cheap model's values (rows, times).
    coordinates
        For a column of realization ids, each one's coordinates.
    realizations
        Each run's realization, under the name of the table's column for it.
    """

    table: pd.DataFrame
    proxies: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    coordinates: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    realizations: pd.Series | None = None


def usable_runs(fits: Sequence[Fitted], observed: Observed) -> pd.Index:
    """The runs that have every observation, and some of every output."""
    rows = observed.runs.index[observed.runs.notna().to_numpy().all(axis=1)]
    for fit in fits:
        rows = rows.intersection(fit.inputs.index, sort=False)
    if len(rows) < MIN_RUNS:
        lacking = observed.runs.isna().sum().to_numpy()
        worst = observed.table.get("name", observed.table.index)[lacking == lacking.max()]
        raise TooFewRunsError(
            f"Only {len(rows)} runs have every observation and output, and {MIN_RUNS} are needed. "
            f"Most often missing: {some(list(worst))}. Leave those out, or add runs."
        )
    return rows[:MOST_RUNS]


def problem_of(
    fits: Mapping[str, Fitted], observed: Observed, members: Members, rows: pd.Index
) -> tuple[Problem, pd.DataFrame]:
    """The problem on the runs ``rows``, and the members that it keeps: those with a proxy value."""
    first, table = next(iter(fits.values())), members.table
    position = first.inputs.index.get_indexer(rows)
    groups, fair = pd.factorize(first.groups[position])[0], first.fair[position]
    if fair.sum() < MIN_RUNS or len(set(groups[fair])) < N_FOLDS:
        fair = np.ones_like(fair)
    outputs = [_unlimited(fit)[fit.inputs.index.get_indexer(rows)] for fit in fits.values()]
    data = observed.runs.loc[rows].to_numpy(float)
    cheap = [observed.proxy, *(members.proxies.get(name) for name in fits)]
    proxy = point_proxy = None
    kin = np.full(len(table), -1)
    if any(x is not None for x in cheap):
        widths = [x.shape[1] for x in (data, *outputs)]
        proxy, point_proxy = (_proxy_values(cheap, widths, x) for x in (rows, table.index))
        known = (np.isnan(point_proxy).mean(axis=0) < PATCHY) & ~np.isnan(proxy).all(axis=0)
        proxy, point_proxy = np.where(known, proxy, 0), np.where(known, point_proxy, 0)
        whole = ~np.isnan(point_proxy).any(axis=1)
        whole |= whole.sum() < len(rows)
        middle = np.nanmean(point_proxy, axis=0)
        proxy, point_proxy = (np.where(np.isnan(x), middle, x) for x in (proxy, point_proxy[whole]))
        table = table[whole]
        kin = pd.Series(groups, rows).reindex(table.index, fill_value=-1).to_numpy()
    if (ids := members.realizations) is not None and ids.name in table:
        group_of = dict(zip(ids[rows], groups, strict=True))
        kin = table[ids.name].astype(object).map(group_of).fillna(-1).to_numpy(int)
    laws = {name: law for name, law in first.space.laws.items() if name in table}
    problem = Problem(
        observed=observed,
        values=np.hstack([data, *outputs]),
        groups=groups,
        fair=fair,
        features=input_blocks(first.inputs.loc[rows], laws, members.coordinates),
        point_features=input_blocks(table, laws, members.coordinates),
        proxy=proxy,
        point_proxy=point_proxy,
        kin=kin,
        owners=np.repeat(np.arange(len(fits)), [x.shape[1] for x in outputs]),
        limits=np.hstack([fit.limits for fit in fits.values()]),
    )
    return problem, table


def _unlimited(fit: Fitted) -> NDArray:
    """The runs, with the model's continuation where one lies on a limit or had stopped."""
    sides, missing = on_limit(fit.actual, fit.limits), np.isnan(fit.actual)
    if not sides.any() and not missing.any():
        return fit.actual
    fitted, errors = fit.predict(fit.inputs), pd.DataFrame(fit.actual - fit.held_out)
    # A run that stopped is as far from its prediction as another run is.
    borrowed = errors.sample(frac=1, random_state=0).ffill().bfill().sort_index().to_numpy()
    values = np.where(sides * (fitted - fit.actual) > 0, fitted, fit.actual)
    return np.where(missing, fit.held_out + borrowed, values)


def _proxy_values(parts: Sequence[pd.DataFrame | None], widths: list[int], at: pd.Index) -> NDArray:
    return np.hstack(
        [
            np.zeros((len(at), width)) if x is None else x.reindex(at).to_numpy(float)
            for x, width in zip(parts, widths, strict=True)
        ]
    )
