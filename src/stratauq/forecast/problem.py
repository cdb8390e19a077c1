"""From fits, a population and observations to the arrays on which a history is matched."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stratauq.chaos import N_FOLDS
from stratauq.errors import TooFewRunsError, some
from stratauq.forecast.coding import feature_blocks
from stratauq.forecast.fitted import Fitted
from stratauq.forecast.limits import on_limit
from stratauq.forecast.observed import Observed
from stratauq.inputs import Law
from stratauq.runs import MIN_RUNS

MOST_RUNS = 1000  # the emulator's cost grows as their cube
PATCHY = 0.5  # a column that the proxy lacks in this share of its rows has no proxy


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


@dataclass(frozen=True)
class ProxyValues:
    """A cheap model's values at the ``runs`` and the ``members``; zero in columns that it lacks."""

    runs: NDArray
    members: NDArray


@dataclass(frozen=True)
class Problem:
    """Runs and members, side by side. The columns are the observations, then the outputs.

    Attributes
    ----------
    rows, values, groups, fair
        Of the runs that are used. Only fair runs lend their errors, or play the truth.
    members, laws
        The members that are used, and the laws of their inputs.
    features, member_features
        Blocks of columns that describe the runs, and the members.
    member_groups
        For each member, the group of runs that it is one of, or -1.
    owners, limits
        For each column of the outputs: which output it is of, and what it does not pass.
    """

    observed: Observed
    rows: pd.Index
    values: NDArray
    groups: NDArray
    fair: NDArray
    members: pd.DataFrame
    laws: dict[str, Law]
    features: Sequence[NDArray]
    member_features: Sequence[NDArray]
    proxy: ProxyValues | None
    member_groups: NDArray
    owners: NDArray
    limits: NDArray

    @classmethod
    def of(cls, fits: Mapping[str, Fitted], observed: Observed, members: Members) -> Problem:
        """On the runs that have every observation, and the members that have a proxy's values."""
        first = next(iter(fits.values()))
        rows = _usable_runs(list(fits.values()), observed)
        position = first.inputs.index.get_indexer(rows)
        groups = pd.factorize(first.groups[position])[0]
        fair = first.fair[position]
        if fair.sum() < MIN_RUNS or len(set(groups[fair])) < N_FOLDS:
            fair = np.ones_like(fair)
        data = observed.runs.loc[rows].to_numpy(float)
        outputs = [_uncensored(x)[x.inputs.index.get_indexer(rows)] for x in fits.values()]
        widths = [x.shape[1] for x in outputs]

        table, proxy = members.table, None
        proxies = [observed.proxy, *(members.proxies.get(name) for name in fits)]
        if any(x is not None for x in proxies):
            proxy, table = _proxy_values(proxies, [data.shape[1], *widths], rows, table)
        laws = {name: law for name, law in first.space.laws.items() if name in table}
        return cls(
            observed=observed,
            rows=rows,
            values=np.hstack([data, *outputs]),
            groups=groups,
            fair=fair,
            members=table,
            laws=laws,
            features=feature_blocks(first.inputs.loc[rows], laws, members.coordinates),
            member_features=feature_blocks(table, laws, members.coordinates),
            proxy=proxy,
            member_groups=_member_groups(
                table, pd.Series(groups, rows), members.realizations, proxy is not None
            ),
            owners=np.repeat(np.arange(len(fits)), widths),
            limits=np.hstack([fit.limits for fit in fits.values()]),
        )

    @property
    def n_data(self) -> int:
        """The number of observations."""
        return len(self.observed.table)

    @property
    def data(self) -> NDArray:
        """Shape (runs, observations)."""
        return self.values[:, : self.n_data]

    @cached_property
    def outputs(self) -> NDArray:
        """Shape (runs, the times of all outputs). In ``values`` they go on past their limits."""
        return self.values[:, self.n_data :].clip(*self.limits)


def _usable_runs(fits: Sequence[Fitted], observed: Observed) -> pd.Index:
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


def _uncensored(fit: Fitted) -> NDArray:
    """The runs, with the model's continuation where one lies on a limit or had stopped."""
    sides = on_limit(fit.actual, fit.limits)
    stopped = np.isnan(fit.actual)
    if not sides.any() and not stopped.any():
        return fit.actual
    predicted = fit.predict(fit.inputs)
    past_limit = sides * (predicted - fit.actual) > 0
    values = np.where(past_limit, predicted, fit.actual)
    # A run that stopped is as far from its prediction as another run is, taken at random.
    shuffled = pd.DataFrame(fit.actual - fit.held_out).sample(frac=1, random_state=0)
    borrowed = shuffled.ffill().bfill().sort_index().to_numpy()
    return np.where(stopped, fit.held_out + borrowed, values)


def _proxy_values(
    proxies: Sequence[pd.DataFrame | None], widths: list[int], rows: pd.Index, table: pd.DataFrame
) -> tuple[ProxyValues, pd.DataFrame]:
    """The ``proxies`` side by side, and the members of ``table`` that are kept.

    A member with a gap is dropped, unless that leaves fewer than runs. Other gaps take the mean.
    """

    def side_by_side(index: pd.Index) -> NDArray:
        return np.hstack(
            [
                np.zeros((len(index), width)) if x is None else x.reindex(index).to_numpy(float)
                for x, width in zip(proxies, widths, strict=True)
            ]
        )

    at_runs, at_members = side_by_side(rows), side_by_side(table.index)
    lacking = (np.isnan(at_members).mean(axis=0) >= PATCHY) | np.isnan(at_runs).all(axis=0)
    at_runs[:, lacking] = at_members[:, lacking] = 0
    means = np.nanmean(at_members, axis=0)
    whole = ~np.isnan(at_members).any(axis=1)
    if whole.sum() >= len(rows):
        at_members, table = at_members[whole], table[whole]
    filled = [np.where(np.isnan(x), means, x) for x in (at_runs, at_members)]
    return ProxyValues(*filled), table


def _member_groups(
    table: pd.DataFrame, groups: pd.Series, realizations: pd.Series | None, has_proxy: bool
) -> NDArray:
    """A member is known as a run by its realization or, in a proxy's population, by its row."""
    if realizations is not None and realizations.name in table:
        group_of = dict(zip(realizations[groups.index], groups, strict=True))
        return table[realizations.name].astype(object).map(group_of).fillna(-1).to_numpy(int)
    if has_proxy:
        return groups.reindex(table.index, fill_value=-1).to_numpy()
    return np.full(len(table), -1)
