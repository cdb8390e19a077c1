"""From a user's columns to what the members see, whatever their order, names and units."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from stratauq.chaos import Design
from stratauq.errors import InputError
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
from stratauq.runs import copies, counted_as_fair, shared_realizations
from stratauq.stacking.reading import TrainingRuns

PROXY_AXES = 2  # a series' level and its shape
FAR = 0.25  # of the runs' range: a point further than this beyond them is marked
ROUNDING = 1e-9  # of a value: a constant input may differ by this much


@dataclass(frozen=True)
class Points:
    """Points as a stack sees them.

    ``proxy`` has the shape (points, times), and is zero with no proxy. Where the proxy failed, it
    is the runs' mean, and ``proxy_doubt`` is their deviation.
    """

    columns: list[NDArray]
    proxy: NDArray
    proxy_doubt: NDArray

    def rows(self, kept: NDArray) -> Points:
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
        doubt = np.where(failed, known.std().fillna(0), 0)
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
            values = numbers(table[name])
            slack = FAR * np.ptp(known) + ROUNDING * known.abs().max()
            low, high = known.min(), known.max()
            if name in self.copies:
                low = high = expected[name]
            marked |= np.asarray((values < low - slack) | (values > high + slack))
        return marked


def read_features(
    runs: TrainingRuns, correlations: Correlations | None, fields: Mapping[str, pd.DataFrame]
) -> Features:
    """Set constants and copies aside, and find the joint law of the other columns."""
    plain = runs.inputs.drop(columns=[*fields, *runs.proxy])
    sample = plain[counted_as_fair(runs.fair)]
    laws = dict(runs.declared or _inferred_laws(plain, sample))
    columns = encode(plain, laws, declared=bool(runs.declared))
    require_every_level(laws, columns)
    encoded = pd.DataFrame(dict(zip(laws, columns, strict=True)))
    levelled = [name for name, law in laws.items() if isinstance(law, Categorical)]
    copied = copies(encoded.astype(dict.fromkeys(levelled, "category")))
    constant = {name for name in laws if encoded[name].nunique() == 1 and name not in copied}
    distinct = [name for name in laws if name not in constant and name not in copied]
    distinct.sort(key=lambda name: _pattern(encoded[name].to_numpy(), name in levelled))
    laws = {name: laws[name] for name in distinct}
    if correlations is None and not runs.declared:
        correlations = observed_correlations(laws, encode(sample, laws, declared=False))
    laws |= {name: Categorical(scores.index.tolist()) for name, scores in fields.items()}
    if not laws and not runs.proxy:
        raise InputError("No input varies between the runs. Give runs at different values.")
    varying = {pair: x for pair, x in (correlations or {}).items() if constant.isdisjoint(pair)}
    proxy = runs.inputs[runs.proxy]
    axes = _proxy_axes(proxy)
    sums = proxy.fillna(proxy.mean()).fillna(0).to_numpy(float) @ axes
    slack = FAR * np.ptp(sums, axis=0)
    ends = np.array([sums.min(axis=0) - slack, sums.max(axis=0) + slack])
    space = Space.of(laws, varying)
    return Features(runs.inputs, space, copied, dict(fields), runs.proxy, axes, ends)


def _inferred_laws(runs: pd.DataFrame, sample: pd.DataFrame) -> dict[str, Law]:
    """From the fair ``sample``. But a level or a value that only other runs have needs a place."""
    unseen = [x for x in runs if sample[x].nunique() < min(runs[x].nunique(), FEW_VALUES + 1)]
    return infer_laws(sample) | infer_laws(runs[unseen])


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
