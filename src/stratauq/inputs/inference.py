"""Laws taken from the runs themselves, for users who declare none."""

from collections.abc import Iterator
from operator import itemgetter

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse, special, stats

from stratauq.errors import InputError, some
from stratauq.inputs.encoding import encode
from stratauq.inputs.laws import Categorical, Law, is_discrete
from stratauq.inputs.space import Correlations, Space
from stratauq.inputs.tables import FEW_VALUES, is_text

EVIDENCE = 3.0  # the log-likelihood that a skewed law must gain over a symmetric one
MISFIT = 1.36  # Kolmogorov's 5% point: a named law further than this from the runs is rejected
DEPENDENCE_SD = 0.6  # of Fisher's z for a dependent pair: a typical correlation is about 0.5
# Each pair has the prior odds 1 / (2 pairs) of being dependent, so a table has such a pair about
# one time in three. A table with fewer pairs than six inputs have is given those odds.
FEWEST_PAIRS = 15
CLOSEST = 0.9999  # Fisher's z of a perfect correlation is infinite
MARGIN = 1e-6  # keeps normal scores finite, and a matrix of correlations positive definite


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


def _dependence_chances(laws: dict[str, Law], columns: list[NDArray]) -> NDArray:
    """For each pair of inputs, above the diagonal: the posterior chance that they vary together."""
    owners, terms = [], []
    for k, (law, values) in enumerate(zip(laws.values(), columns, strict=True)):
        if np.ptp(values) == 0:
            continue
        parts = [values]
        if isinstance(law, Categorical):  # each level counts as a 0/1
            parts = [values == code for code in np.unique(values)]
        owners += [k] * len(parts)
        terms += parts
    chances = np.zeros((len(laws), len(laws)))
    if len(set(owners)) < 2:
        return chances
    z = np.arctanh(np.corrcoef(_normal_ranks(terms)).clip(-CLOSEST, CLOSEST))
    # Fisher's z is normal, with one of two variances.
    if_independent = 1 / max(len(terms[0]) - 3, 1)
    if_dependent = if_independent + DEPENDENCE_SD**2
    log_ratio = z**2 / 2 * (1 / if_independent - 1 / if_dependent)
    log_ratio += np.log(if_independent / if_dependent) / 2
    pairs = max(len(terms) * (len(terms) - 1) / 2, FEWEST_PAIRS)
    np.maximum.at(chances, np.ix_(owners, owners), special.expit(log_ratio - np.log(2 * pairs)))
    return np.triu(chances, 1)


def dependent_pairs(laws: dict[str, Law], columns: list[NDArray]) -> list[tuple[str, str]]:
    """The pairs of inputs that more likely than not vary together."""
    names = list(laws)
    found = _dependence_chances(laws, columns) > 0.5
    return sorted((names[i], names[j]) for i, j in np.argwhere(found))


def observed_correlations(
    laws: dict[str, Law], columns: list[NDArray], rng: np.random.Generator | None = None
) -> Correlations:
    """Of the normal scores, within each set of inputs that depend on each other.

    With ``rng``, they are instead one draw of what the runs allow.
    """
    chances = _dependence_chances(laws, columns)
    linked = chances > (0.5 if rng is None else rng.random(chances.shape))
    if not linked.any():
        return {}
    scores = _normal_ranks(columns)
    for k, law in enumerate(laws.values()):
        # Where a law fits, its own scores are exact, and ranks would weaken the correlation.
        if not isinstance(law, Categorical) and not is_discrete(law):
            scores[k] = special.ndtri(law.cdf(columns[k]).clip(MARGIN, 1 - MARGIN))
    sets = sparse.csgraph.connected_components(linked, directed=False)[1]
    weights = None if rng is None else rng.exponential(size=scores.shape[1])  # Bayesian bootstrap
    covariance = np.cov(scores, aweights=weights)
    sizes = np.sqrt(covariance.diagonal()) + 1e-300  # a draw may link a constant input
    names = list(laws)
    together = np.argwhere(np.triu(sets[:, None] == sets, 1))
    return {
        (names[i], names[j]): covariance[i, j] / (sizes[i] * sizes[j]) * (1 - MARGIN)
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
        law = _likeliest(ordered)
        midpoints = (np.arange(len(ordered)) + 0.5) / len(ordered)
        if np.abs(law.cdf(ordered) - midpoints).max() * np.sqrt(len(ordered)) < MISFIT:
            return law
    return stats.rv_discrete(name="observed", values=(distinct, counts / counts.sum()))


def _likeliest(ordered: NDArray[np.float64]) -> Law:
    scored = [(law, law.logpdf(ordered).sum() - cost) for law, cost in _candidates(ordered)]
    return max(scored, key=itemgetter(1))[0]


def _candidates(ordered: NDArray[np.float64]) -> Iterator[tuple[Law, float]]:
    """Laws fitted to sorted values, each with the log-likelihood that it must gain to be chosen."""
    low, high = _bounds(ordered)
    mean, deviation = ordered.mean(), ordered.std(ddof=1)
    flat = stats.uniform(low, high - low)
    bell = stats.norm(mean, deviation)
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
