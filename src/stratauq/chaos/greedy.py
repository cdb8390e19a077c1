"""The two greedy solvers: Rank-PCE and orthogonal matching pursuit."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from stratauq.chaos.descent import MAX_SWEEPS, descend
from stratauq.chaos.least_squares import MAX_REJECTIONS, ActiveSet
from stratauq.chaos.problem import Problem, Step
from stratauq.chaos.ranking import leaders, rank_weights


def rank_pce(
    problem: Problem, max_terms: int, ranking: str, block_size: int, l1: float, l2: float
) -> Iterator[Step]:
    """Rank all terms against the residual, update the leading block by descent, and repeat.

    As in Tarakanov and Elsheikh (2019), a term may be picked again, and counts again in N_D.
    """
    weights = rank_weights(problem, ranking)
    residual = problem.target
    fitted: dict[int, float] = {}
    for spent in range(0, max_terms, block_size):
        size = min(spent + block_size, max_terms)
        block = leaders(problem.covariances(residual), weights, size - spent)
        if not len(block) or problem.is_solved(residual):
            return
        columns = problem.columns(block)
        weighted = columns * problem.weights
        before = np.array([fitted.get(index, 0.0) for index in block.tolist()])
        after = descend(weighted @ columns.T, weighted @ residual, before, l1, l2, MAX_SWEEPS)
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
    weights = rank_weights(problem, ranking)
    active = ActiveSet(problem, max_terms)
    penalised = _PenalisedFit(problem, active.capacity, l1, l2) if l1 > 0 or l2 > 0 else None
    step = active.step(0)
    while not (active.is_full or problem.is_solved(step.residual)):
        column = _enter(problem, active, weights, step.residual)
        if column is None:
            return
        if penalised:
            step = penalised.extended(step, active.indices, column)
        else:
            step = active.step(len(active.indices))
        yield step


def _enter(
    problem: Problem, active: ActiveSet, weights: NDArray, residual: NDArray
) -> NDArray | None:
    """Add the leading term that is independent of the active ones, and return its values."""
    covariances = problem.covariances(residual)
    for _ in range(MAX_REJECTIONS):
        best = leaders(covariances, weights, 1)
        if not len(best):
            break
        weights[best[0]] = 0  # whether it enters or not, it is not tried again
        column = problem.columns(best)[0]
        if active.add(best[0], column):
            return column
    return None


class _PenalisedFit:
    """An elastic net on a growing set of terms. Each fit starts from the one before."""

    def __init__(self, problem: Problem, capacity: int, l1: float, l2: float) -> None:
        self.problem = problem
        self.l1, self.l2 = l1, l2
        self.columns = np.empty((capacity, len(problem.target)))
        self.gram = np.empty((capacity, capacity))

    def extended(self, last: Step, indices: tuple[int, ...], column: NDArray) -> Step:
        """The fit on ``indices``, which are those of ``last`` and the term with these values."""
        size, weights = len(indices), self.problem.weights
        self.columns[size - 1] = column
        used = self.columns[:size]
        self.gram[size - 1, :size] = self.gram[:size, size - 1] = used @ (weights * column)
        gram = self.gram[:size, :size].copy()
        slopes = used @ (weights * last.residual)
        start = np.append(last.coefficients, 0.0)
        fitted = descend(gram, slopes, start, self.l1, self.l2, MAX_SWEEPS)
        return Step(size, indices, fitted, self.problem.target - fitted @ used)
