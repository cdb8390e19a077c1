"""Laws taken from the runs themselves, for users who declare none."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse, special, stats

from stratauq.errors import InputError, some
from stratauq.inputs.encoding import encode
from stratauq.inputs.laws import Categorical, Law, is_discrete
from stratauq.inputs.space import Correlations, Space
from stratauq.inputs.tables import is_text

FEW_VALUES = 8  # up to this many distinct values, an input is discrete
EVIDENCE = 3.0  # the log-likelihood that a skewed law must gain over a symmetric one
MISFIT = 1.36  # Kolmogorov's 5% point: a named law further than this from the runs is rejected
DEPENDENCE_SD = 0.6  # of Fisher's z for a dependent pair: a typical correlation is about 0.5


def infer_laws(table: pd.DataFrame) -> dict[str, Law]:
    """A law for each column.

    Text gets its observed frequencies. Numbers get the likeliest of a uniform, normal, Gumbel,
    log-uniform and lognormal law, or their observed values where none of those fits.
    """
    return {
        name: _levels(column) if is_text(column) else _quantity(column.to_numpy(dtype=float))
        for name, column in table.items()
    }


def observed_space(table: pd.DataFrame) -> Space:
    """The joint law of the columns of ``table``."""
    laws = infer_laws(table)
    return Space.of(laws, observed_correlations(laws, encode(table, laws, declared=False)))


def dependence_chances(laws: dict[str, Law], columns: list[NDArray]) -> NDArray:
    """For each pair of inputs, the posterior chance that they vary together.

    Beforehand, a table has a dependent pair about one time in three, however many inputs it has.
    """
    owners, scores = [], []
    for k, (law, values) in enumerate(zip(laws.values(), columns, strict=True)):
        if np.ptp(values) > 0:  # each level counts as a 0/1
            categorical = isinstance(law, Categorical)
            parts = [values == code for code in np.unique(values)] if categorical else [values]
            owners += [k] * len(parts)
            scores += parts
    chances = np.zeros((len(laws), len(laws)))
    if len(set(owners)) < 2:
        return chances
    n, pairs = len(scores[0]), len(owners) * (len(owners) - 1) / 2
    correlation = np.corrcoef(_normal_ranks(scores)).clip(-0.9999, 0.9999)
    # The likelihoods of Fisher's z, whose variance under independence is 1 / (runs - 3).
    null = 1 / max(n - 3, 1)
    z, both = np.arctanh(correlation), null + DEPENDENCE_SD**2
    odds = z**2 / 2 * (1 / null - 1 / both) + np.log(null / both) / 2 - np.log(2 * max(pairs, 15))
    np.maximum.at(chances, np.ix_(owners, owners), special.expit(odds))
    np.fill_diagonal(chances, 0)
    return chances


def dependent_pairs(laws: dict[str, Law], columns: list[NDArray]) -> list[tuple[str, str]]:
    """The pairs of inputs that more likely than not vary together."""
    names, found = list(laws), np.triu(dependence_chances(laws, columns)) > 0.5
    return sorted((names[i], names[j]) for i, j in np.argwhere(found))


def observed_correlations(
    laws: dict[str, Law], columns: list[NDArray], rng: np.random.Generator | None = None
) -> Correlations:
    """Of the normal scores, within each set of inputs that depend on each other.

    With ``rng``, they are instead one draw of what the runs allow.
    """
    chances, names = np.triu(dependence_chances(laws, columns)), list(laws)
    linked = chances > (0.5 if rng is None else rng.random(chances.shape))
    if not linked.any():
        return {}
    scores = _normal_ranks(columns)
    for k, law in enumerate(laws.values()):
        # Where a law fits, its own scores are exact, and ranks would weaken the correlation.
        if not isinstance(law, Categorical) and not is_discrete(law):
            scores[k] = special.ndtri(law.cdf(columns[k]).clip(1e-6, 1 - 1e-6))
    sets = sparse.csgraph.connected_components(linked, directed=False)[1]
    weights = None if rng is None else rng.exponential(size=scores.shape[1])
    covariance = np.cov(scores, aweights=weights)
    sizes = np.sqrt(covariance.diagonal()) + 1e-300
    together = np.argwhere(np.triu(sets[:, None] == sets, 1))
    return {
        (names[i], names[j]): covariance[i, j] / (sizes[i] * sizes[j]) * (1 - 1e-6)
        for i, j in together
    }


def _normal_ranks(columns: list[NDArray]) -> NDArray:
    return special.ndtri((stats.rankdata(columns, axis=1) - 0.5) / len(columns[0]))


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
