"""From a user's columns to what the members see, whatever their order, names and units."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from stratauq.chaos import Design
from stratauq.inputs import (
    FEW_VALUES,
    Categorical,
    Correlations,
    Law,
    Space,
    encode,
    infer_laws,
    is_discrete,
    is_text,
    numbers,
    observed_correlations,
    require_every_level,
)
from stratauq.runs import MIN_RUNS, copies, shared_realizations

PROXY_AXES = 2  # a series' level and its shape
FAR = 0.25  # of the runs' range: a point further than this beyond them is marked


@dataclass(frozen=True)
class Points:
    """Points as a stack sees them.

    ``proxy`` has the shape (points, times), and is zero with no proxy. Where the proxy failed, it
    is the runs' mean, and ``proxy_doubt`` is their deviation.
    """

    columns: list[NDArray]
    proxy: NDArray
    proxy_doubt: NDArray

    def rows(self, kept: NDArray) -> "Points":
        """Some of the points."""
        return Points([x[kept] for x in self.columns], self.proxy[kept], self.proxy_doubt[kept])


@dataclass(frozen=True)
class Features:
    """The distinct inputs of a table of ``runs``.

    Attributes
    ----------
    space
        Their joint law, in an order that depends only on their values.
    copies
        For each column that repeats another, that other.
    fields
        For each column of realization ids, the coordinates of every realization.
    proxy, proxy_axes
        The proxy's column for each time, and the sums of those that the members see.
    proxy_range
        Shape (2, axes): the ends within which those sums are held. A proxy has no law, and may
        have a far longer tail than its runs show. Only the trend follows it there.
    """

    runs: pd.DataFrame
    space: Space
    copies: dict[str, str]
    fields: dict[str, pd.DataFrame]
    proxy: list[str]
    proxy_axes: NDArray
    proxy_range: NDArray

    def __call__(self, table: pd.DataFrame) -> Points:
        """The members' columns. A field gives several, and a proxy comes last."""
        columns = []
        laws = self.space.laws
        for name, values in zip(laws, encode(table, laws, declared=False), strict=True):
            if name in self.fields:
                columns += list(self.fields[name].to_numpy(float)[values.astype(int)].T)
            else:
                columns.append(values)
        if not self.proxy:
            return Points(columns, *np.zeros((2, len(table), 1)))
        known, given = self.runs[self.proxy], table[self.proxy].to_numpy(float)
        failed = ~np.isfinite(given)
        proxy = np.where(failed, known.mean().fillna(0), given)
        doubt = failed * known.std().fillna(0).to_numpy()
        sums = np.clip(proxy @ self.proxy_axes, *self.proxy_range)
        return Points([*columns, *sums.T], proxy, doubt)

    def design(self) -> Design:
        """The runs, with a law for each of the members' columns."""
        laws, columns = [], self(self.runs).columns
        for name, law in self.space.laws.items():
            scores = self.fields.get(name)
            laws += [law] if scores is None else [_bell(score) for _, score in scores.items()]
        laws += [stats.uniform(low, high - low or 1) for low, high in self.proxy_range.T]
        return Design({f"x{k}": law for k, law in enumerate(laws)}, columns)

    def continuous(self) -> pd.DataFrame:
        """The runs' inputs whose laws are continuous."""
        laws = self.space.laws.items()
        stepped = [x for x, law in laws if isinstance(law, Categorical) or is_discrete(law)]
        return self.runs[list(self.space.laws)].drop(columns=stepped).astype(float)

    @property
    def labels(self) -> dict[str, str]:
        """Each distinct input's name in a table of effects, in the user's order."""
        return {
            name: " + ".join([name, *(copy for copy, of in self.copies.items() if of == name)])
            for name in self.runs.columns
            if name not in self.copies and name not in self.proxy
        }

    def groups(self) -> NDArray:
        """A label for each run. Runs that share a realization, or all their inputs, share one."""
        runs = self.runs
        if self.fields:
            return pd.factorize(runs[max(self.fields, key=lambda name: runs[name].nunique())])[0]
        return shared_realizations(
            runs.drop(columns=self.proxy[:-1]).fillna(dict.fromkeys(self.proxy, 0))
        )

    def completed(self, table: pd.DataFrame) -> pd.DataFrame:
        """``table``, which has the distinct inputs, with the constants and the copies added."""
        filled = {}
        for name in self.runs.columns.drop(self.proxy):
            if (source := self.copies.get(name)) is None:
                filled[name] = table.get(name, self.runs[name].iloc[0])
                continue
            known = self.runs[name].groupby(self.runs[source], observed=True).first()
            if is_text(self.runs[name]) or is_text(self.runs[source]):
                filled[name] = table[source].map(known)
            else:
                filled[name] = np.interp(table[source], known.index, known)
        return pd.DataFrame(filled, index=table.index)

    def outside(self, table: pd.DataFrame) -> NDArray:
        """Whether each row lies far from the runs, or breaks a tie that all the runs keep."""
        marked, expected = np.zeros(len(table), dtype=bool), self.completed(table)
        for name, known in self.runs.drop(columns=self.proxy).items():
            if is_text(known) or name in self.fields:
                marked |= (table[name].astype(object) != expected[name].astype(object)).to_numpy()
                continue
            values, slack = numbers(table[name]), FAR * np.ptp(known) + 1e-9 * known.abs().max()
            low, high = (expected[name],) * 2 if name in self.copies else (known.min(), known.max())
            marked |= np.asarray((values < low - slack) | (values > high + slack))
        return marked


def read_features(
    runs: pd.DataFrame,
    fair: NDArray,
    declared: Mapping[str, Law] | None,
    correlations: Correlations | None,
    fields: Mapping[str, pd.DataFrame],
    proxy: list[str],
) -> Features:
    """Set constants and copies aside, and find the joint law of the other columns."""
    plain = runs.drop(columns=[*fields, *proxy])
    sample = plain[fair] if fair.sum() >= MIN_RUNS else plain
    laws = dict(declared or infer_laws(sample))
    if not declared:  # a level or a value that only the other runs have still needs a place
        unseen = [x for x in laws if sample[x].nunique() < min(plain[x].nunique(), FEW_VALUES + 1)]
        laws |= infer_laws(plain[unseen])
    columns = encode(plain, laws, declared=bool(declared))
    require_every_level(laws, columns)
    encoded = pd.DataFrame(dict(zip(laws, columns, strict=True)))
    levelled = [name for name, law in laws.items() if isinstance(law, Categorical)]
    copied = copies(encoded.astype(dict.fromkeys(levelled, "category")))
    ranks = {
        name: _pattern(values.to_numpy(), name in levelled)
        for name, values in encoded.items()
        if name not in copied and values.nunique() > 1
    }
    fixed = [name for name in laws if name not in ranks and name not in copied]
    laws = {name: laws[name] for name in sorted(ranks, key=ranks.__getitem__)}
    if correlations is None and not declared:
        correlations = observed_correlations(laws, encode(sample, laws, declared=False))
    laws |= {name: Categorical(scores.index.tolist()) for name, scores in fields.items()}
    varying = {pair: x for pair, x in (correlations or {}).items() if not set(pair) & set(fixed)}
    space = Space.of(laws, varying)
    axes = _proxy_axes(runs[proxy])
    sums = runs[proxy].fillna(runs[proxy].mean()).fillna(0).to_numpy(float) @ axes
    ends = np.array([sums.min(axis=0), sums.max(axis=0)]) + np.outer([-FAR, FAR], np.ptp(sums, 0))
    return Features(runs, space, copied, dict(fields), proxy, axes, ends)


def _pattern(values: NDArray, levelled: bool) -> tuple[int, ...]:
    """A key to sort the inputs by, which no change of name, unit or sign moves."""
    codes, distinct = pd.factorize(values)
    if levelled or len(distinct) <= FEW_VALUES:
        return tuple(codes)
    rank = stats.rankdata(values, "dense")
    return min(tuple(rank), tuple(len(distinct) + 1 - rank))


def _proxy_axes(proxy: pd.DataFrame) -> NDArray:
    """The leading principal axes of a proxy's series; for a single value, itself."""
    if proxy.shape[1] <= 1:
        return np.eye(proxy.shape[1])
    scale = proxy.std().where(lambda deviation: deviation > 0, np.inf).to_numpy()
    standard = ((proxy - proxy.mean()) / scale).fillna(0).to_numpy()
    return np.linalg.svd(standard, full_matrices=False)[2][:PROXY_AXES].T / scale[:, None]


def _bell(values: pd.Series) -> Law:
    return stats.norm(values.mean(), values.std() or 1)
