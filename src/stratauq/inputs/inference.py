"""Laws taken from the runs themselves, for users who declare none."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from stratauq.errors import InputError
from stratauq.inputs.laws import Categorical, Law
from stratauq.inputs.tables import is_text, some

FEW_VALUES = 8  # up to this many distinct values, an input is discrete
EVIDENCE = 3.0  # the log-likelihood that a skewed law must gain over a symmetric one
MISFIT = 1.36  # Kolmogorov's 5% point: a named law further than this from the runs is rejected
FALSE_ALARM = 1e-3  # chance that independent inputs are called dependent, over all pairs


def infer_laws(table: pd.DataFrame) -> dict[str, Law]:
    """A law for each column.

    Text gets its observed frequencies. Numbers get the likeliest of a uniform, normal, Gumbel,
    log-uniform and lognormal law, or their observed values where none of those fits.
    """
    return {
        name: _levels(column) if is_text(column) else _quantity(column.to_numpy(dtype=float))
        for name, column in table.items()
    }


def dependent_pairs(laws: dict[str, Law], columns: list[NDArray]) -> list[tuple[str, str]]:
    """The pairs of inputs whose rank correlation is beyond chance. Each level counts as a 0/1."""
    owners, scores = [], []
    for (name, law), values in zip(laws.items(), columns, strict=True):
        if np.ptp(values) > 0:
            categorical = isinstance(law, Categorical)
            parts = [values == code for code in np.unique(values)] if categorical else [values]
            owners += [name] * len(parts)
            scores += parts
    if len(set(owners)) < 2:
        return []
    correlation = np.corrcoef(stats.rankdata(scores, axis=1))
    first, second = np.triu_indices(len(owners), 1)
    # Under independence the correlation's variance is 1 / (runs - 1), whatever the laws.
    limit = stats.norm.isf(FALSE_ALARM / 2 / len(first)) / np.sqrt(len(scores[0]) - 1)
    found = np.abs(correlation[first, second]) > min(limit, 0.999)
    pairs = ((owners[i], owners[j]) for i, j in zip(first[found], second[found], strict=True))
    return sorted({pair for pair in pairs if pair[0] != pair[1]})


def _levels(column: pd.Series) -> Categorical:
    shares = column.astype(object).value_counts(normalize=True)
    if len(shares) > max(FEW_VALUES, len(column) / 2):
        raise InputError(
            f"Column {column.name!r} is text with {len(shares)} different values, such as "
            f"{some(shares.index, 3)}. Leave it out if it names the runs, or make it numeric."
        )
    return Categorical(shares.to_dict())


def _quantity(values: NDArray[np.float64]) -> Law:
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) > FEW_VALUES:
        ordered = np.repeat(distinct, counts)
        law, _ = max(_candidates(ordered), key=lambda c: c[0].logpdf(ordered).sum() - c[1])
        midpoints = (np.arange(len(ordered)) + 0.5) / len(ordered)
        if np.abs(law.cdf(ordered) - midpoints).max() * np.sqrt(len(ordered)) < MISFIT:
            return law
    return stats.rv_discrete(name="observed", values=(distinct, counts / counts.sum()))


def _candidates(ordered: NDArray[np.float64]) -> Iterator[tuple[Law, float]]:
    """Laws fitted to sorted values, each with the log-likelihood that it must gain to be chosen."""
    low, high = _bounds(ordered)
    mean, deviation = ordered.mean(), ordered.std(ddof=1)
    flat, bell = stats.uniform(low, high - low), stats.norm(mean, deviation)
    yield flat, 0
    yield bell, 0
    spread = deviation * np.sqrt(6) / np.pi
    yield stats.gumbel_r(mean - np.euler_gamma * spread, spread), EVIDENCE / 2
    if ordered[0] > 0:
        logs = np.log(ordered)
        yield stats.loguniform(*np.exp(_bounds(logs))), EVIDENCE
        # A positive, bell-shaped quantity is as likely to be lognormal as normal.
        handicap = EVIDENCE if flat.entropy() < bell.entropy() else 0
        yield stats.lognorm(logs.std(ddof=1), scale=np.exp(logs.mean())), handicap


def _bounds(ordered: NDArray[np.float64]) -> tuple[float, float]:
    gap = np.ptp(ordered) / (len(ordered) - 1)  # the extremes fall short of the bounds by this
    return ordered[0] - gap, ordered[-1] + gap
