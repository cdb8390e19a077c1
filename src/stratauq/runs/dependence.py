"""Which columns depend on the others beyond chance.

Each column's normal scores, with ties broken at random, are a random permutation if the column is
independent of the rest. So whatever the laws, the share of their variance that k fixed terms
explain follows a beta law, and a union bound over every choice of terms covers the search for the
best ones. That holds with more columns than runs.
"""

import zlib
from collections.abc import Collection, Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from stratauq.inputs import FEW_VALUES
from stratauq.runs.cells import as_matrix, count_distinct, text_columns

FALSE_ALARM = 0.005  # a bound on the share of independent tables that draw a question
SUSPECTED_ALARM = 0.02  # and another, for the columns that are suspected on other grounds
MAX_RUNS = 1000  # enough to show any dependence that would change a forecast
MAX_TERMS = 6  # of one search
RUNS_A_TERM = 3
MAX_LEVELS = 30  # of a column of text; any further ones get no term
MAX_PAIRED = 30  # with more terms, their products are too many to search
ENOUGH_FOUND = 30  # past this the question is certain, and more searching only delays it
LEADING = 3  # of a regression on all terms, the largest are named
# Sobol and fractional designs alias the sign of a column with a product of others, and a sign
# holds up to 75% of a column's variance. Curved terms count only if they explain more,
# and never for a column of levels.
ALIASED = 0.75
WORK = 2e9  # multiplications, after which a search takes no more terms
BLOCK_CELLS = 10**7  # columns times terms that are searched at once
STRATA = 8  # a Sobol sequence visits each eighth of a law once in every eight runs
SOBOL_BLOCKS = 8  # of so many runs each, in which that pattern is looked for


class Dependence(NamedTuple):
    """The ``others`` that explain a column, and the ``share`` of its scores' variance."""

    others: list[str]
    share: float


class _Terms(NamedTuple):
    """``values`` (runs, terms), and the two columns that each is made from (terms, 2)."""

    values: NDArray
    owners: NDArray


class _Fit(NamedTuple):
    column: int
    log_chance: float
    owners: NDArray
    share: float


def dependent_columns(
    table: pd.DataFrame, suspected: Collection[str] = ()
) -> dict[str, Dependence]:
    """The columns that others explain beyond chance.

    Columns that are ``suspected`` on other grounds have a false-alarm rate of their own.
    """
    runs, count = table.shape
    if count < 2 or runs < FEW_VALUES:
        return {}
    names = table.columns.tolist()
    values = as_matrix(table)
    designed = _from_sobol_sequence(values)
    if runs > MAX_RUNS:
        values = np.random.default_rng(0).choice(values, MAX_RUNS, replace=False)
    scores, linear = _scores_and_terms(values, names, set(text_columns(table)))
    curved_least = np.where(count_distinct(values) > FEW_VALUES, ALIASED, np.inf)
    searches = (
        _pursuit(scores, linear, np.zeros(count)),
        _pursuit(scores, _curved(linear), curved_least),
        _on_all_others(scores, linear),
    )
    # The chance of a false alarm is shared among the columns and the searches.
    alarms = np.where(
        table.columns.isin(suspected), SUSPECTED_ALARM / max(1, len(suspected)), FALSE_ALARM / count
    )
    to_beat = np.where(designed, -np.inf, np.log(alarms / len(searches)))
    best: dict[int, _Fit] = {}
    for search in searches:
        for fit in search:
            if fit.log_chance < to_beat[fit.column]:
                to_beat[fit.column] = fit.log_chance
                best[fit.column] = fit
        if len(best) > ENOUGH_FOUND:
            break
    return {
        names[column]: Dependence([names[k] for k in np.unique(fit.owners)], fit.share)
        for column, fit in best.items()
    }


def _from_sobol_sequence(table: NDArray) -> NDArray[np.bool_]:
    """Which columns a Sobol sequence drew. With many inputs, its first points do vary together.

    Whatever its law, such a column visits each of the ``STRATA`` once in every block. Two blocks
    do so by chance once in 170,000 times, and a result of several inputs seldom does.
    """
    top = table[: STRATA * (SOBOL_BLOCKS + 1) - 1]
    counts = count_distinct(top)
    smooth = counts == len(top)
    found = np.zeros(table.shape[1], bool)
    if not smooth.any():
        return found
    for skipped in range(STRATA):  # some programs leave out the first points
        blocks = (len(top) - skipped) // STRATA
        if blocks < 2:
            break
        ranks = top[skipped : skipped + STRATA * blocks, smooth].argsort(0).argsort(0)
        visited = np.sort((ranks // blocks).reshape(blocks, STRATA, -1), axis=1)
        found[smooth] |= (visited == np.arange(STRATA)[:, None]).all(axis=(0, 1))
    if found.sum() > 1:  # levels do not show the pattern, but they come from the same design
        found |= counts <= FEW_VALUES
    return found


def _normalized(terms: NDArray) -> NDArray:
    terms = terms - terms.mean(axis=0)
    return terms / np.maximum(np.linalg.norm(terms, axis=0), 1e-12)  # a constant stays 0


def _scores_and_terms(table: NDArray, names: list[str], texts: set[str]) -> tuple[NDArray, _Terms]:
    """Normal scores (runs, columns); and as terms, each column's ranks or its levels as 0/1."""
    normal = special.ndtri((np.arange(len(table)) + 0.5) / len(table))
    scores = np.empty(table.shape)
    terms, owners = [], []
    for k, (name, values) in enumerate(zip(names, table.T, strict=True)):
        _, rank, counts = np.unique(values, return_inverse=True, return_counts=True)
        if len(counts) == len(values):
            scores[:, k] = normal[rank]
        else:  # seeded by name, so that the order of the columns does not matter
            rng = np.random.default_rng(zlib.crc32(str(name).encode()))
            scores[np.lexsort((rng.random(len(values)), rank)), k] = normal
        if name in texts and len(counts) > 1:
            parts = [rank == level for level in range(1, min(len(counts), MAX_LEVELS))]
        else:
            midranks = np.cumsum(counts) - counts / 2
            parts = [midranks[rank]]
        terms += parts
        owners += [(k, k)] * len(parts)
    return _normalized(scores), _Terms(_normalized(np.array(terms, float).T), np.array(owners))


def _curved(linear: _Terms) -> _Terms:
    """The linear terms with their squares and, if they are few, cubes and products."""
    values, owners = linear
    all_values, all_owners = [values, values**2], [owners, owners]
    if len(owners) <= MAX_PAIRED:
        first, second = np.array(list(combinations(range(len(owners)), 2))).T
        all_values += [values**3, values[:, first] * values[:, second]]
        all_owners += [owners, np.column_stack([owners[first, 0], owners[second, 0]])]
    return _Terms(_normalized(np.hstack(all_values)), np.vstack(all_owners))


def _log_chance(share: NDArray, terms: int, runs: int) -> NDArray:
    """That so many fixed terms explain at least ``share`` of a random column."""
    tail = special.betainc((runs - 1 - terms) / 2, terms / 2, np.clip(1 - share, 0, 1))
    return np.log(np.maximum(tail, 1e-300))


def _pursuit(scores: NDArray, terms: _Terms, least: NDArray) -> Iterator[_Fit]:
    """Orthogonal matching pursuit of every column at once, by the terms of the other columns.

    A fit counts only if it explains more than its column's ``least`` share.
    """
    runs, size = terms.values.shape
    count = scores.shape[1]
    affordable = WORK // (runs * size * count)
    steps = int(np.clip(affordable, 1, min(MAX_TERMS, runs // RUNS_A_TERM)))
    single = terms.values.astype(np.float32)  # precise enough to choose by
    block = max(1, BLOCK_CELLS // size)
    for start in range(0, count, block):
        columns = np.arange(start, min(start + block, count))
        residuals = scores[:, columns].T.copy()
        # A column may use neither its own terms, nor any twice.
        closed = (terms.owners[:, 0] == columns[:, None]) | (terms.owners[:, 1] == columns[:, None])
        basis: list[NDArray] = []
        chosen = []
        for k in range(1, min(steps, (~closed).sum(axis=1).min()) + 1):
            fits = np.abs(residuals.astype(np.float32) @ single)
            fits[closed] = -1
            best = fits.argmax(axis=1)
            chosen.append(best)
            closed[np.arange(len(best)), best] = True
            direction = _orthonormal(terms.values[:, best].T.copy(), basis)
            basis.append(direction)
            residuals -= direction * np.sum(direction * residuals, axis=1, keepdims=True)
            share = 1 - np.sum(residuals**2, axis=1)
            # Every set of k terms might have been chosen, and step k has 2^-k of the chance.
            log_sets = -np.log(size + 1) - special.betaln(size - k + 1, k + 1)
            chances = _log_chance(share, k, runs) + log_sets + k * np.log(2)
            for j in np.flatnonzero((share > least[columns]) & (chances < np.log(SUSPECTED_ALARM))):
                yield _Fit(columns[j], chances[j], terms.owners[[x[j] for x in chosen]], share[j])


def _orthonormal(rows: NDArray, basis: list[NDArray]) -> NDArray:
    """Gram-Schmidt, in place, of each row against the same row of each of ``basis``."""
    for earlier in basis:
        rows -= earlier * np.sum(earlier * rows, axis=1, keepdims=True)
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-6)  # a repeat stays 0


def _on_all_others(scores: NDArray, terms: _Terms) -> Iterator[_Fit]:
    """Least squares on all other columns, for an output to which many inputs add a little."""
    values, owners = terms
    runs, size = values.shape
    if size > runs - 3:
        return
    inverse = np.linalg.inv(values.T @ values + 1e-8 * np.eye(size))  # terms may be collinear
    products = values.T @ scores
    weights = inverse @ products
    for column in range(scores.shape[1]):
        own = owners[:, 0] == column
        # The fit on all terms, less what the column's own terms add to it.
        shift = np.linalg.solve(inverse[np.ix_(own, own)], weights[own, column])
        rest = weights[:, column] - inverse[:, own] @ shift
        share = rest @ products[:, column]
        others = size - own.sum()
        leading = owners[np.argsort(-np.abs(rest))[: min(others, LEADING)]]
        yield _Fit(column, float(_log_chance(share, others, runs)), leading, float(share))
