"""Least-angle regression as Efron, Hastie, Johnstone and Tibshirani (2004) define it.

A term keeps the sign with which it entered, even if its coefficient later crosses zero, so the
active terms have equal correlations with the residual at every step.
"""

import warnings
from collections.abc import Iterator

import numba
import numpy as np
from numpy.typing import NDArray

from stratauq.chaos.least_squares import MAX_REJECTIONS, ActiveSet
from stratauq.chaos.problem import Problem, Step
from stratauq.chaos.ranking import leaders, rank_weights
from stratauq.errors import LimitError

MAX_DENSE_VALUES = 25_000_000  # held twice, in double precision
SHORTLIST = 6  # single precision proposes this many next terms; double precision decides
TIE = 1e-12  # terms whose urgencies are this close, relatively, catch up together
LEAST_GAP = 1e-14  # of the active terms' correlation: keeps a term that is level from dividing by 0


def least_angle(problem: Problem, max_terms: int) -> Iterator[Step]:
    """Move towards the active terms' least-squares fit until another term correlates as much."""
    scales = rank_weights(problem, "correlation")
    active = ActiveSet(problem, max_terms + 1)
    residual = problem.target
    coefficients = np.zeros(0)
    covariances = problem.covariances(residual)
    first = leaders(covariances, scales, 1)
    if not len(first) or problem.is_solved(residual):
        return
    (column,) = problem.columns(first)
    active.add(first[0], column)
    scales[first] = 0
    # The correlation with the residual that all the active terms share.
    level = abs(problem.weights @ (column * residual)) / np.sqrt(problem.weights @ column**2)
    while True:
        # Equal correlations all fall to zero together on the way to the least-squares fit, so
        # that way is the equiangular direction.
        goal = active.step(len(active.indices))
        ends = problem.covariances(goal.residual)
        share = 1.0
        if not (active.is_full or problem.is_solved(goal.residual)):
            share = _enter(
                problem, active, scales, level, (residual, goal.residual), covariances, ends
            )
        coefficients = (1 - share) * np.append(coefficients, 0) + share * goal.coefficients
        residual = (1 - share) * residual + share * goal.residual
        yield Step(goal.size, goal.indices, coefficients, residual)
        if share == 1 or goal.size == max_terms:
            return
        covariances *= 1 - share
        covariances += share * ends
        level *= 1 - share


def scikit_learn_lars(problem: Problem, max_terms: int) -> Iterator[Step]:
    """The path of scikit-learn's ``Lars`` on standardised terms, which needs the dense basis.

    It flips a term's sign when its coefficient crosses zero. Up to there it is the path above, so
    the dense basis is built only if that happens. Row N_D is ``Lars(n_nonzero_coefs=N_D)``.
    """
    before = np.zeros(0)
    for step in least_angle(problem, max_terms):
        yield step
        if np.any(before * step.coefficients[:-1] < 0):
            yield from _dense_lars(problem, max_terms, step)
            return
        before = step.coefficients


def _dense_lars(problem: Problem, max_terms: int, last: Step) -> Iterator[Step]:
    """The steps of scikit-learn's own path that follow ``last``."""
    from sklearn.linear_model import lars_path  # slow to import, and seldom needed

    (varying,) = np.nonzero(problem.inverse_deviations)
    if len(varying) * len(problem.target) > MAX_DENSE_VALUES:
        raise LimitError(
            f"scikit-learn's LARS would store {len(varying):,} terms at {len(problem.target):,} "
            f"runs, and the limit is {MAX_DENSE_VALUES:,} values. Use solver='lars'."
        )
    columns = problem.columns(varying)
    train = columns.compress(~problem.held_out, axis=1)
    deviations = np.sqrt(np.einsum("ij,ij->i", train, train) / problem.n_runs)
    train /= deviations[:, None]
    with warnings.catch_warnings(action="ignore"):  # about the faults that it is here to show
        _, order, path = lars_path(
            train.T, problem.target[~problem.held_out], max_iter=max_terms, copy_X=False
        )
    rows = varying.searchsorted(last.indices).tolist()
    for size in range(last.size + 1, path.shape[1]):
        rows += [row for row in order if path[row, size] and row not in rows]
        coefficients = path[rows, size] / deviations[rows]
        residual = problem.target - coefficients @ columns[rows]
        yield Step(size, tuple(varying[rows].tolist()), coefficients, residual)


def _enter(
    problem: Problem,
    active: ActiveSet,
    scales: NDArray,
    level: float,
    residuals: tuple[NDArray, NDArray],
    starts: NDArray,
    ends: NDArray,
) -> float:
    """Add the term that catches up first, and return the share of the way at which it does.

    ``residuals`` are at the two ends of the way, and ``starts`` and ``ends`` are their covariances
    with every term.
    """
    urgency = _urgency(starts, ends, scales, np.float32(level))  # type: ignore[arg-type]
    for _ in range(MAX_REJECTIONS):
        shortlist = leaders(urgency, problem.basis.tie_break, SHORTLIST)
        if not len(shortlist):
            break
        columns = problem.columns(shortlist)
        weighted = columns * problem.weights
        exact = _urgency(
            weighted @ residuals[0],
            weighted @ residuals[1],
            1 / np.sqrt((weighted * columns).sum(axis=1)),
            level,
        )
        best = np.argmax(exact > exact.max() * (1 - TIE))  # a tie goes to the simpler term
        index = shortlist[best]
        scales[index] = urgency[index] = 0
        if active.add(index, columns[best]):
            return 1 / (1 + exact[best])
    return 1.0


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _urgency(starts: NDArray, ends: NDArray, scales: NDArray, level: float) -> NDArray:
    """(1 - s) / s, where s is the share of the way at which a term's correlation meets ``level``.

    The term's correlation goes linearly from start to end, and the active ones from level to 0.
    """
    urgency = np.empty_like(starts)
    least_gap = level * np.float32(LEAST_GAP)
    for term in range(len(starts)):
        start, end = starts[term] * scales[term], ends[term] * scales[term]
        gap = level - start if end > 0 else level + start
        urgency[term] = abs(end) / max(gap, least_gap)
    return urgency
