"""Laws taken from the runs themselves, for users who declare none."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from stratauq.errors import InputError
from stratauq.inputs.laws import Categorical, Law
from stratauq.inputs.tables import is_text, some

FEW_VALUES = 8  # up to this many distinct values, an input is discrete
LOG_EVIDENCE = 3.0  # log-likelihood that a law in ln x must gain, since it depends on the origin
MISFIT = 1.36  # Kolmogorov's 5% point: a named law further than this from the runs is rejected
FALSE_ALARM = 1e-3  # chance that independent inputs are called dependent, over all pairs


def infer_laws(table: pd.DataFrame) -> dict[str, Law]:
    """A law for each column.

    Text gets its observed frequencies. Numbers get the likeliest of a uniform, normal,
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
        likelihood, law = _uniform_or_normal(ordered)
        if ordered[0] > 0:
            log_likelihood, log_law = _uniform_or_normal(np.log(ordered))
            if log_likelihood - np.log(ordered).sum() > likelihood + LOG_EVIDENCE:
                law = (
                    stats.loguniform(*np.exp(log_law.support()))
                    if log_law.dist.name == "uniform"
                    else stats.lognorm(log_law.std(), scale=np.exp(log_law.mean()))
                )
        midpoints = (np.arange(len(ordered)) + 0.5) / len(ordered)
        if np.abs(law.cdf(ordered) - midpoints).max() * np.sqrt(len(ordered)) < MISFIT:
            return law
    return stats.rv_discrete(name="observed", values=(distinct, counts / counts.sum()))


def _uniform_or_normal(ordered: NDArray[np.float64]) -> tuple[float, Law]:
    """The likelier of the two for sorted values, and its log-likelihood."""
    count = len(ordered)
    gap = np.ptp(ordered) / (count - 1)  # the extremes fall short of the bounds by this much
    width, deviation = np.ptp(ordered) + 2 * gap, ordered.std(ddof=1)
    normal_width = deviation * np.sqrt(2 * np.pi * np.e)
    if width < normal_width:
        return -count * np.log(width), stats.uniform(ordered[0] - gap, width)
    return -count * np.log(normal_width), stats.norm(ordered.mean(), deviation)
