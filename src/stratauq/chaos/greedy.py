"""The two greedy solvers: Rank-PCE and orthogonal matching pursuit."""

from collections.abc import Iterator

import numpy as np

from stratauq.chaos.descent import descend
from stratauq.chaos.least_squares import ActiveSet
from stratauq.chaos.problem import Problem, Step
from stratauq.chaos.ranking import leaders, rank_weights

MAX_REJECTIONS = 100  # this many dependent terms in a row: the design can tell no more apart


def rank_pce(
    problem: Problem, max_terms: int, ranking: str, block_size: int, l1: float, l2: float
) -> Iterator[Step]:
    """Rank all terms against the residual, update the leading block by descent, and repeat.

    As in Tarakanov and Elsheikh (2019), a term may be picked again, and counts again in N_D.
    """
    weights, residual = rank_weights(problem, ranking), problem.target
    fitted: dict[int, float] = {}
    for spent in range(0, max_terms, block_size):
        size = min(spent + block_size, max_terms)
        block = leaders(problem.covariances(residual), weights, size - spent)
        if not len(block) or problem.is_solved(residual):
            return
        columns = problem.columns(block)
        weighted = columns * problem.weights
        before = np.array([fitted.get(index, 0.0) for index in block.tolist()])
        after = descend(weighted @ columns.T, weighted @ residual, before, l1, l2)
        residual = residual - (after - before) @ columns
        for index, value in zip(block.tolist(), after.tolist(), strict=True):
            if value or index in fitted:
                fitted[index] = value
        yield Step(size, tuple(fitted), np.fromiter(fitted.values(), float), residual)
        if np.array_equal(before, after):  # every later round would pick the same block
            return


def matching_pursuit(
    problem: Problem, max_terms: int, ranking: str, l1: float, l2: float
) -> Iterator[Step]:
    """Add the leading term, then fit all terms so far: by least squares, or with the penalties."""
    weights, active = rank_weights(problem, ranking), ActiveSet(problem, max_terms)
    step = active.step(0)
    if penalised := l1 > 0 or l2 > 0:
        columns, gram = np.empty_like(active.q), np.empty_like(active.inverse)
    while not (active.is_full or problem.is_solved(step.residual)):
        covariances = problem.covariances(step.residual)
        for _ in range(MAX_REJECTIONS):
            best = leaders(covariances, weights, 1)
            if not len(best):
                return
            weights[best] = 0
            (column,) = problem.columns(best)
            if active.add(best[0], column):
                break
        else:
            return
        size = len(active.indices)
        if penalised:
            columns[size - 1] = column
            used = columns[:size]
            gram[size - 1, :size] = gram[:size, size - 1] = used @ (problem.weights * column)
            slopes, start = used @ (problem.weights * step.residual), [*step.coefficients, 0.0]
            fitted = descend(gram[:size, :size].copy(), slopes, np.array(start), l1, l2)
            step = Step(size, active.indices, fitted, problem.target - fitted @ used)
        else:
            step = active.step(size)
        yield step
